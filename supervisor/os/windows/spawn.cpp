#include "os/windows/spawn.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

namespace gpusup::os {
namespace {

// hwloc numbers CPUs in the same way.
constexpr int cpus_per_group = 64;

std::vector<GROUP_AFFINITY> groups_of(const CpuSet& cpus) {
  std::vector<GROUP_AFFINITY> groups;
  for (const int cpu : cpus) {
    const auto group = static_cast<WORD>(cpu / cpus_per_group);
    if (groups.empty() || groups.back().Group != group) groups.push_back({.Group = group});
    groups.back().Mask |= KAFFINITY{1} << cpu % cpus_per_group;
  }
  return groups;
}

std::wstring environment_for(const Command& command) {
  Variables all = inherited_environment();
  for (const auto& name : command.hidden_env) all.erase(name);
  for (const auto& [name, value] : command.env) {
    std::erase_if(all, [&](const auto& entry) { return lower(entry.first) == lower(name); });
    all[name] = value;
  }
  std::wstring block;
  for (const auto& [name, value] : all) block.append(wide(fmt::format("{}={}", name, value))).push_back(L'\0');
  return block + L'\0';
}

// Anonymous pipes cannot be read without blocking.
std::pair<Handle, Handle> open_output(SECURITY_ATTRIBUTES* inheritable) {
  static int count = 0;
  const std::wstring name = wide(fmt::format(R"(\\.\pipe\gpusup-output-{}-{})", GetCurrentProcessId(), ++count));
  Handle ours(CreateNamedPipeW(name.c_str(), PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                               PIPE_REJECT_REMOTE_CLIENTS, 1, 0, 1 << 16, 0, nullptr));
  Handle theirs(
      ours ? CreateFileW(name.c_str(), GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0, inheritable, OPEN_EXISTING, 0, nullptr)
           : nullptr);
  return {std::move(ours), std::move(theirs)};
}

Handle create_job(const Command& command) {
  Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
                                            (command.may_leave_daemons ? JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK : 0);
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

DWORD priority_class(Priority priority) {
  static constexpr std::array<DWORD, 5> classes{0, IDLE_PRIORITY_CLASS, BELOW_NORMAL_PRIORITY_CLASS,
                                                NORMAL_PRIORITY_CLASS, ABOVE_NORMAL_PRIORITY_CLASS};
  return classes.at(static_cast<std::size_t>(priority));
}

}  // namespace

Result<Spawned> spawn(const Command& command) {
  const auto failure = [&] {
    return Error{fmt::format("{} cannot be started: {}", command.argv.front(), last_error())};
  };
  SECURITY_ATTRIBUTES inheritable{sizeof inheritable, nullptr, TRUE};
  auto [ours, theirs] = open_output(&inheritable);
  if (!theirs) return failure();
  const Handle nothing(
      CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, &inheritable, OPEN_EXISTING, 0, nullptr));
  Attributes attributes;
  std::array inherited{nothing.get(), theirs.get()};
  attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited);
  auto groups = groups_of(command.cpus);
  if (!groups.empty() && !affinity_shows_every_usable_cpu())
    attributes.set(PROC_THREAD_ATTRIBUTE_GROUP_AFFINITY, groups.front());

  STARTUPINFOEXW startup{{.cb = sizeof startup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = nothing.get(),
                          .hStdOutput = theirs.get(),
                          .hStdError = theirs.get()},
                         attributes.get()};
  const DWORD flags = CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                      priority_class(command.priority);
  std::wstring line = command_line(command.argv), environment = environment_for(command),
               workdir = wide(command.workdir);
  PROCESS_INFORMATION created{};
  if (!CreateProcessW(wide(command.argv.front()).c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                      environment.data(), workdir.empty() ? nullptr : workdir.c_str(), &startup.StartupInfo,
                      &created)) {
    return failure();
  }
  const Handle thread(created.hThread);
  Spawned spawned{create_job(command), Handle(created.hProcess), std::move(ours), created.dwProcessId};
  if (!AssignProcessToJobObject(spawned.job.get(), created.hProcess)) {
    const Error error = failure();
    TerminateProcess(created.hProcess, 1);
    return error;
  }
  move_to_cpus(spawned.job.get(), command.cpus);
  ResumeThread(thread.get());
  return spawned;
}

void move_to_cpus(HANDLE job, const CpuSet& cpus) {
  auto groups = groups_of(cpus);
  if (groups.empty()) return;
  // The job's limit binds the whole tree for good. Wine knows only the mask of each process.
  SetInformationJobObject(job, JobObjectGroupInformationEx, groups.data(),
                          static_cast<DWORD>(groups.size() * sizeof groups[0]));
  for (const DWORD pid : affinity_shows_every_usable_cpu() ? members_of(job) : std::vector<DWORD>{}) {
    SetProcessAffinityMask(Handle(OpenProcess(PROCESS_SET_INFORMATION, FALSE, pid)).get(), groups[0].Mask);
  }
}

std::vector<DWORD> members_of(HANDLE job) {
  struct {
    DWORD assigned = 0, listed = 0;
    std::array<ULONG_PTR, 1024> pids{};
  } list;
  QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  return {list.pids.begin(), list.pids.begin() + list.listed};
}

Exit describe_exit(DWORD code) {
  if (code < 0x80000000) return {Exit::How::exited, code, fmt::format("exit status {}", code)};
  static const std::map<DWORD, std::string> meanings{
      {0xC0000005, ", access violation"}, {0xC000001D, ", illegal instruction"},
      {0xC00000FD, ", stack overflow"},   {0xC0000135, ", a DLL is missing"},
      {0xC000013A, ", Ctrl-C"},           {0xC0000409, ", aborted"}};
  return {code == STATUS_CONTROL_C_EXIT ? Exit::How::killed : Exit::How::crashed, code,
          fmt::format("exit status 0x{:08X}{}", code, meanings.contains(code) ? meanings.at(code) : "")};
}

}  // namespace gpusup::os
