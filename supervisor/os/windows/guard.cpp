#include "os/windows/guard.hpp"

#include <algorithm>
#include <array>

#include "os/windows/spawn.hpp"

namespace gpusup::os {
namespace {

constexpr DWORD poll_milliseconds = 20;

struct Held {
  Handle job, output;
  DWORD leader = 0;
  Duration timeout{};
  bool is_to_stop = false, was_told = false;
};

// It reaches every process on the worker's console, once. A process that has only just started has none yet.
bool press_ctrl_c(const Held& held) {
  std::vector<DWORD> members = members_of(held.job.get());
  // A descendant may have a console of its own, which stands in only if the program has ended by itself.
  if (std::ranges::count(members, held.leader) > 0) members = {held.leader};
  return std::ranges::any_of(members, [](DWORD pid) {
    if (!AttachConsole(pid)) return false;
    SetConsoleCtrlHandler(nullptr, TRUE);
    const bool sent = GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) != 0;
    FreeConsole();
    return sent;
  });
}

// A worker that prints while it saves its work must not block.
void discard_output(HANDLE output) {
  const Handle event(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  std::array<char, 1 << 16> discarded;
  // The event's low bit keeps the read away from the completion port that the supervisor had.
  OVERLAPPED operation{.hEvent = reinterpret_cast<HANDLE>(reinterpret_cast<ULONG_PTR>(event.get()) | 1U)};
  DWORD length = 0;
  if (!PeekNamedPipe(output, nullptr, 0, nullptr, &length, nullptr) || length == 0) return;
  if (ReadFile(output, discarded.data(), discarded.size(), nullptr, &operation) || GetLastError() == ERROR_IO_PENDING) {
    GetOverlappedResult(output, &operation, &length, TRUE);
  }
}

class Guard {
 public:
  void run() {
    while (serve()) tell_those_due();
    for (auto& [child, held] : wards_) held.is_to_stop = true;
    // Letting go of a job kills what is left in it.
    for (const auto began = std::chrono::steady_clock::now(); !wards_.empty(); Sleep(poll_milliseconds)) {
      tell_those_due();
      std::erase_if(wards_, [&](const auto& entry) {
        discard_output(entry.second.output.get());
        return members_of(entry.second.job.get()).empty() ||
               std::chrono::steady_clock::now() - began > entry.second.timeout;
      });
    }
  }

 private:
  static bool is_due(const std::pair<const ChildId, Held>& entry) {
    return entry.second.is_to_stop && !entry.second.was_told;
  }

  // False once the supervisor is gone.
  bool serve() {
    DWORD length = 0;
    if (std::ranges::any_of(wards_, is_due) && PeekNamedPipe(input_, nullptr, 0, nullptr, &length, nullptr) &&
        length == 0) {
      Sleep(poll_milliseconds);
      return true;
    }
    Ward ward;
    if (!ReadFile(input_, &ward, sizeof ward, &length, nullptr) || length != sizeof ward) return false;
    Held& held = wards_[ward.child];
    if (ward.job != nullptr) held = {Handle(ward.job), Handle(ward.output), ward.leader};
    held.timeout = ward.timeout;
    held.is_to_stop = ward.is_to_stop;
    if (ward.gone) wards_.erase(ward.child);
    return true;
  }

  void tell_those_due() {
    for (auto& entry : wards_) {
      if (is_due(entry)) entry.second.was_told = press_ctrl_c(entry.second);
    }
  }

  HANDLE input_ = GetStdHandle(STD_INPUT_HANDLE);
  std::map<ChildId, Held> wards_;
};

}  // namespace

std::optional<int> run_internal_duty(const Words& argv) {
  if (argv.size() != 2 || argv[1] != guard_argument) return std::nullopt;
  Guard().run();
  return 0;
}

}  // namespace gpusup::os
