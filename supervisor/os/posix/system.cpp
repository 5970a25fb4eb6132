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

fs::path xdg_folder(const std::string& name, const char* under_home) {
  const auto set = variable(name);
  return (set ? fs::path(*set) : home_folder() / under_home) / "gpusup";
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

void prepare_process() {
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

std::optional<std::string> variable(const std::string& name) {
  const auto found = inherited_environment().find(name);
  return found == inherited_environment().end() || found->second.empty() ? std::nullopt : std::optional(found->second);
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

fs::path default_state_folder() {
  return geteuid() == 0 && !variable("XDG_STATE_HOME") ? "/var/lib/gpusup"
                                                       : xdg_folder("XDG_STATE_HOME", ".local/state");
}
fs::path user_config_folder() { return xdg_folder("XDG_CONFIG_HOME", ".config"); }
fs::path system_config_folder() { return "/etc/gpusup"; }

Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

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

Result<std::optional<std::string>> read_file(const fs::path& file, std::size_t limit) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream && (errno == ENOENT || errno == ENOTDIR)) return std::optional<std::string>();
  std::string text;
  for (std::array<char, 16384> block{}; stream && text.size() < limit;) {
    text.append(block.data(), static_cast<std::size_t>(stream.read(block.data(), block.size()).gcount()));
  }
  if (!stream && !stream.eof())
    return Error{"this file cannot be read: " + last_error(), "Check its name and its permissions."};
  return std::optional(std::move(text));
}

Result<std::string> find_program(const fs::path& name) {
  if (!name.has_parent_path()) {
    for (const auto& folder : split(variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
      if (!folder.empty() && is_program(folder / name)) return fs::absolute(folder / name).string();
    }
    return Error{fmt::format("there is no program `{}` on PATH", name.string()), "Install it, or give its full path."};
  }
  std::error_code ignored;
  if (is_program(name)) {
    const auto start = read_file(name, 1);
    const std::string first_line = start && *start ? (*start)->substr(0, (*start)->find('\n')) : "";
    if (!first_line.starts_with("#!") || !first_line.ends_with('\r')) return name.string();
    return Error{fmt::format("{} has Windows line endings, so it cannot be run", name.string()),
                 "Save it with Unix (LF) line endings."};
  }
  if (fs::is_regular_file(name, ignored)) {
    return Error{fmt::format("{} is not marked as a program", name.string()), "Run `chmod +x` on it."};
  }
  return Error{fmt::format("there is no program {}", name.string()),
               "Check the path. A relative one starts at the config's folder."};
}

Result<std::shared_ptr<void>> lock_state_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) chmod(folder.c_str(), S_IRWXU | S_IRGRP | S_IXGRP);
  auto lock = std::make_shared<Descriptor>(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!*lock) {
    return Error{fmt::format("the state directory {} cannot be used: {}", folder.string(),
                             error ? error.message() : last_error()),
                 "Choose another with --state-dir."};
  }
  if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Error{fmt::format("another gpusup is already running with the state directory {}", folder.string()),
                 "`gpusup status` shows it, and `gpusup reload` applies a changed config."};
  }
  return std::shared_ptr<void>(std::move(lock));
}

}  // namespace gpusup::os
