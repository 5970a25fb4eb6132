#include "os/windows/guard.hpp"
#include "os/windows/spawn.hpp"

namespace gpusup::os {
namespace {

HANDLE copy_into(HANDLE process, HANDLE handle) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), handle, process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return copy;
}

}  // namespace

GuardLink::GuardLink(Loop& loop, const std::filesystem::path& state_folder, Children::LeftoverHandler report)
    : loop_(loop), lock_path_(state_folder / "guard.lock"), report_(std::move(report)), retry_(loop) {
  retry_.after(0ms, [this] { await_earlier_guard({}); });
}

GuardLink::~GuardLink() {
  input_ = Handle();
  if (process_ && wards_.empty()) WaitForSingleObject(process_->get(), 1000);
}

// An earlier guard shares the lock until its jobs have closed, and then nothing of its workers can be left.
void GuardLink::await_earlier_guard(Duration waited) {
  constexpr Duration pause = 50ms, patience = 10min;
  const HANDLE lock = CreateFileW(lock_path_.c_str(), GENERIC_READ, 0, nullptr, OPEN_ALWAYS, 0, nullptr);
  if (lock == INVALID_HANDLE_VALUE && GetLastError() == ERROR_SHARING_VIOLATION && waited < patience) {
    return retry_.after(pause, [this, waited = waited + pause] { await_earlier_guard(waited); });
  }
  lock_ = Handle(lock);
  start();
  report_({}, {});
}

void GuardLink::start() {
  HANDLE theirs = nullptr, ours = nullptr;
  CreatePipe(&theirs, &ours, nullptr, 1 << 20);
  const Handle their_end(theirs);
  input_ = Handle(ours);
  // A guard that does not read must not hold up the loop.
  DWORD mode = PIPE_NOWAIT;
  SetNamedPipeHandleState(ours, &mode, nullptr, nullptr);
  SetHandleInformation(theirs, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  Attributes attributes;
  attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, theirs);
  STARTUPINFOEXW startup{{.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = theirs},
                         attributes.get()};
  PROCESS_INFORMATION created{};
  const auto restart = [this] { retry_.after(100ms, [this] { start(); }); };
  if (!CreateProcessW(own_program().c_str(), command_line({"gpusup", guard_argument}).data(), nullptr, nullptr, TRUE,
                      DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT, nullptr, nullptr, &startup.StartupInfo,
                      &created)) {
    return restart();
  }
  CloseHandle(created.hThread);
  process_ = std::make_unique<ProcessWatch>(loop_, Handle(created.hProcess), restart);
  copy_into(created.hProcess, lock_.get());
  for (const auto& [child, ward] : wards_) send(ward, true);
}

void GuardLink::tell(const Ward& ward) {
  send(ward, wards_.insert_or_assign(ward.child, ward).second);
  if (ward.gone) wards_.erase(ward.child);
}

void GuardLink::send(Ward ward, bool is_new) {
  if (!process_) return;
  for (HANDLE* handle : {&ward.job, &ward.output}) *handle = is_new ? copy_into(process_->get(), *handle) : nullptr;
  DWORD written = 0;
  if (!WriteFile(input_.get(), &ward, sizeof ward, &written, nullptr) || written != sizeof ward)
    TerminateProcess(process_->get(), 1);
}

}  // namespace gpusup::os
