#include "os/posix/spawn.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
#include <boost/process/v2/process.hpp>
#include <csignal>
#include <cstring>

#include "os/posix/cgroups.hpp"

namespace gpusup::os {
namespace {

namespace process = boost::process::v2;

class CpuMask {
 public:
  explicit CpuMask(const CpuSet& cpus)
      : sets_(cpus.empty() ? 0 : static_cast<std::size_t>(*cpus.rbegin()) / CPU_SETSIZE + 1) {
    for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), bytes(), sets_.data());
  }

  [[nodiscard]] bool apply_to(pid_t thread) const {
    return sets_.empty() || sched_setaffinity(thread, bytes(), sets_.data()) == 0;
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return sets_.size() * sizeof(cpu_set_t); }

  std::vector<cpu_set_t> sets_;
};

std::vector<const char*> pointers_to(const Words& words) {
  std::vector<const char*> pointers;
  for (const auto& word : words) pointers.push_back(word.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

Words environment_for(const Command& command, const std::string& marker) {
  Variables own = command.env;
  own[marker_variable] = marker;
  if (!command.workdir.empty()) own.emplace("PWD", command.workdir);
  Words entries;
  for (const auto& [name, value] : own) entries.push_back(fmt::format("{}={}", name, value));
  for (const auto& [name, value] : inherited_environment()) {
    const bool is_for_gpusup = name == "NOTIFY_SOCKET" || name.starts_with("WATCHDOG_") || name == delegation_variable;
    if (!is_for_gpusup && !own.contains(name) && std::ranges::count(command.hidden_env, name) == 0)
      entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

/// A Boost.Process initializer. The child borrows our memory until it executes, so its part allocates nothing.
class Setup {
 public:
  enum class Stage { starting, entering_folder, pinning };

  Setup(const Command& command, const SpawnOptions& options)
      : command_(command),
        options_(options),
        mask_(command.cpus),
        environment_(environment_for(command, options.marker)),
        environment_pointers_(pointers_to(environment_)),
        argv_(pointers_to(command.argv)) {
    if (!options.shown_name.empty()) argv_[0] = options.shown_name.c_str();
  }

  template <typename Launcher, typename Path>
  boost::system::error_code on_setup(Launcher& launcher, const Path& /*program*/, const char* const*& argv) {
    launcher.env = environment_pointers_.data();
    argv = argv_.data();
    return {};
  }

  template <typename Launcher, typename Path>
  boost::system::error_code on_exec_setup(Launcher& /*launcher*/, const Path& /*program*/,
                                          const char* const*& /*argv*/) {
    return prepare_child() ? boost::system::error_code()
                           : boost::system::error_code(errno, boost::system::system_category());
  }

  // Older versions of Boost would call exit() here, and run our destructors.
  template <typename... Ignored>
  void on_exec_error(Ignored&&... /*ignored*/) {
    error = errno;
    _exit(127);
  }

  volatile Stage stage = Stage::starting;
  volatile int error = 0;

 private:
  bool prepare_child() {
    struct sigaction by_default{};
    // The C library's own call refuses the signals that it uses itself, which posix_spawn() leaves ignored.
    for (int signal = 1; signal < NSIG; ++signal) syscall(SYS_rt_sigaction, signal, &by_default, nullptr, NSIG / 8);
    setsid();
    if (options_.dies_with_us) prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int null = open("/dev/null", O_RDWR);
    const int output = options_.output < 0 ? null : options_.output;
    if (dup2(options_.input < 0 ? null : options_.input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0) {
      return false;
    }
    stage = Stage::entering_folder;
    if (!command_.workdir.empty() && chdir(command_.workdir.c_str()) != 0) return false;
    stage = Stage::pinning;
    if ((options_.cgroup >= 0 && write(options_.cgroup, "0", 1) < 0) || !mask_.apply_to(0)) return false;
    stage = Stage::starting;
    if (const auto niceness = niceness_of(command_.priority)) setpriority(PRIO_PROCESS, 0, *niceness);
    if (command_.worker_key) setrlimit(RLIMIT_NOFILE, &file_limit_);
    return sigprocmask(SIG_SETMASK, &by_default.sa_mask, nullptr) == 0;
  }

  const Command& command_;
  const SpawnOptions& options_;
  CpuMask mask_;
  Words environment_;
  std::vector<const char*> environment_pointers_, argv_;
  rlimit file_limit_ = inherited_file_limit();
};

Error explain(const Command& command, Setup::Stage stage, int error) {
  const std::string cause = std::generic_category().message(error);
  if (stage == Setup::Stage::entering_folder)
    return {fmt::format("the directory {} cannot be entered: {}", command.workdir, cause)};
  if (stage == Setup::Stage::pinning) {
    return {fmt::format("CPU {} cannot be used: {}", format_cpus(command.cpus), cause),
            "If it was taken offline, run `gpusup reload`"};
  }
  const std::string& program = command.argv.front();
  const bool lacks_interpreter = error == ENOEXEC || (error == ENOENT && access(program.c_str(), F_OK) == 0);
  return {fmt::format("{} cannot be started: {}", program, cause),
          lacks_interpreter ? "A script needs a correct #! line, and a program must be built for this system" : ""};
}

Result<Channel> open_pty() {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 64> name{};
  const bool named = master && unlockpt(master.get()) == 0 && ptsname_r(master.get(), name.data(), name.size()) == 0;
  Descriptor slave(named ? open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1);
  if (!slave) return Error{"no pseudo-terminal can be opened: " + last_error(), "Set `output: pipe` on the job"};
  termios mode{};
  tcgetattr(slave.get(), &mode);
  cfmakeraw(&mode);
  tcsetattr(slave.get(), TCSANOW, &mode);
  // Wide, so that programs that fit their output to the terminal do not cut their lines.
  const winsize size{.ws_row = 50, .ws_col = 200};
  ioctl(master.get(), TIOCSWINSZ, &size);
  return Channel{std::move(master), std::move(slave)};
}

}  // namespace

Result<Channel> open_channel(bool use_pty) {
  if (use_pty) return open_pty();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Error{"no pipe can be opened: " + last_error()};
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Channel{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<pid_t> spawn(const Command& command, const SpawnOptions& options) {
  Setup setup(command, options);
  // Our handlers must not run in the child while it shares our memory.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // A context of its own, because the launcher would otherwise make the loop register every descriptor anew.
  boost::asio::io_context context;
  boost::system::error_code error;
  process::posix::vfork_launcher launcher;
  try {
    launcher(context.get_executor(), error, command.argv.front(), Words{}, setup).detach();
  } catch (const boost::system::system_error& thrown) {
    error = thrown.code();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (setup.error != 0 || launcher.pid <= 0)
    return explain(command, setup.stage, setup.error != 0 ? setup.error : error.value());
  return launcher.pid;
}

void move_to_cpus(pid_t pid, const CpuSet& cpus) {
  const CpuMask mask(cpus);
  for (const auto& [thread, inode] : numbered_entries(fmt::format("/proc/{}/task", pid)))
    std::ignore = mask.apply_to(thread);
}

std::optional<int> niceness_of(Priority priority) {
  static constexpr std::array<std::optional<int>, 5> niceness{std::nullopt, 19, 10, 0, -10};
  return niceness[static_cast<std::size_t>(priority)];
}

HowToStop how_to(const Stop& stop) {
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGKILL};
  return {numbers.at(static_cast<std::size_t>(stop.signal)), stop.whole_group, stop.timeout};
}

Exit describe_exit(int wait_status) {
  if (WIFEXITED(wait_status)) {
    return {Exit::How::exited, WEXITSTATUS(wait_status), fmt::format("exit status {}", WEXITSTATUS(wait_status))};
  }
  const int signal = WTERMSIG(wait_status);
  const bool from_outside = signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
  const char* name = sigabbrev_np(signal);
  return {from_outside ? Exit::How::killed : Exit::How::crashed, signal,
          name != nullptr ? fmt::format("signal SIG{}", name) : fmt::format("signal {}", signal)};
}

rlimit inherited_file_limit() {
  static const rlimit inherited = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
  return inherited;
}

}  // namespace gpusup::os
