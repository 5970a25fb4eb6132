#include "os/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <ctime>
#include <fstream>

#include "model/text.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/spawn.hpp"

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

std::string user_name() {
  const passwd* user = getpwuid(geteuid());
  return user != nullptr ? user->pw_name : std::to_string(geteuid());
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

Words prepare_process(int argc, char** argv) {
  inherited_environment();
  // A closed standard stream would be taken by the next file that is opened.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  // hwloc's plugins would load the GPU drivers into this process.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  rlimit files = inherited_file_limit();
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return {argv, argv + argc};
}

const Variables& inherited_environment() {
  static const Variables variables = [] {
    Variables all;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const auto equals = text.find('=');
      if (equals != std::string_view::npos) all.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return all;
  }();
  return variables;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

fs::path own_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path home_folder() {
  if (const auto home = variable("HOME")) return *home;
  const passwd* user = getpwuid(geteuid());
  return user != nullptr ? user->pw_dir : "/";
}

Time boot_time() {
  timespec up{};
  clock_gettime(CLOCK_BOOTTIME, &up);
  return wall_clock() - std::chrono::seconds(up.tv_sec + 1);
}

Duration utc_offset(Time time) {
  const std::time_t moment = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  localtime_r(&moment, &local);
  return std::chrono::seconds(local.tm_gmtoff);
}

Result<std::string> find_program(const fs::path& name) {
  if (!name.has_parent_path()) {
    for (const auto& folder : split(variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
      if (!folder.empty() && is_program(folder / name)) return fs::absolute(folder / name).string();
    }
    return no_such_program(name);
  }
  if (is_program(name)) {
    const auto start = read_file(name, 1);
    const std::string first_line = start && *start ? (*start)->substr(0, (*start)->find('\n')) : "";
    if (!first_line.starts_with("#!") || !first_line.ends_with('\r')) return name.string();
    return Error{fmt::format("{} has Windows line endings, so it cannot be run", name.string()),
                 "Save it with Unix (LF) line endings."};
  }
  std::error_code error;
  if (fs::is_regular_file(name, error)) {
    return Error{fmt::format("the user {} may not run {}", user_name(), name.string()), "Run `chmod a+rx` on it."};
  }
  if (error != std::errc::permission_denied) return no_such_program(name);
  fs::path closed = name.parent_path();
  while (access(closed.c_str(), F_OK) != 0 && closed.has_relative_path()) closed = closed.parent_path();
  return Error{
      fmt::format("the user {} may not enter {}, on the way to {}", user_name(), closed.string(), name.string()),
      fmt::format("Run `chmod o+x {}`, move the program to /opt, or use `gpusup service install --user`.",
                  shell_quote(closed.string()))};
}

Result<std::shared_ptr<void>> lock_state_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) chmod(folder.c_str(), S_IRWXU | S_IRGRP | S_IXGRP);
  auto lock = std::make_shared<Descriptor>(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!*lock) return unusable_state_folder(folder, error ? error.message() : last_error());
  if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return already_running(folder);
  return std::shared_ptr<void>(std::move(lock));
}

bool affinity_shows_every_usable_cpu() { return true; }

}  // namespace gpusup::os
