#include "os/service.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <thread>

#include "os/posix/cgroups.hpp"
#include "os/posix/guard.hpp"

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

fs::path xdg_folder(const std::string& name, const char* under_home) {
  const auto set = variable(name);
  return (set ? fs::path(*set) : home_folder() / under_home) / "gpusup";
}

// The whole of sd_notify(3): one datagram.
void notify(const std::string& message) {
  const auto name = variable("NOTIFY_SOCKET");
  if (!name) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name->copy(address.sun_path, sizeof address.sun_path);
  if (name->front() == '@') address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sendto(sender.get(), message.data(), message.size(), 0, reinterpret_cast<sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

bool others_can_write(const fs::path& path, bool unattended) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return false;
  // Whoever ran sudo could have run anything.
  const bool trusted_owner = info.st_uid == 0 || (!unattended && variable("SUDO_UID") == std::to_string(info.st_uid));
  const bool trusted_group = info.st_gid == 0 || (!unattended && variable("SUDO_GID") == std::to_string(info.st_gid));
  const bool open_to_others = (info.st_mode & S_IWOTH) != 0 || ((info.st_mode & S_IWGRP) != 0 && !trusted_group);
  return !trusted_owner || (open_to_others && !(S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0));
}

}  // namespace

fs::path state_folder_of(ServiceKind kind) {
  return kind == ServiceKind::system ? "/var/lib/gpusup" : xdg_folder("XDG_STATE_HOME", ".local/state");
}
fs::path config_folder_of(ServiceKind kind) {
  return kind == ServiceKind::system ? "/etc/gpusup" : xdg_folder("XDG_CONFIG_HOME", ".config");
}

// systemd keeps the unit's RuntimeDirectory for just as long as the service is active.
bool system_service_is_running() { return access("/run/gpusup", F_OK) == 0; }

// Some desktops leak the variable to their terminals, along with the pid that it was meant for.
bool is_under_service_manager() {
  const std::string own = std::to_string(getpid());
  return variable("NOTIFY_SOCKET") && variable("SYSTEMD_EXEC_PID").value_or(own) == own && isatty(STDERR_FILENO) == 0;
}

int run_as_service(ServiceKind /*kind*/, const std::function<int()>& body) { return body(); }

void exit_at_once(int status) { std::_Exit(status); }

// The guard of a supervisor that was killed holds its lock until the workers have saved their work.
void clean_up_after_service(const fs::path& state_folder) {
  const Descriptor lock(open((state_folder / guard_lock_name).c_str(), O_RDONLY | O_CLOEXEC));
  const auto patience = std::chrono::steady_clock::now() + 9min;
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < patience) {
    std::this_thread::sleep_for(20ms);
  }
  Cgroups::release();
}

void report_ready() { notify("READY=1"); }
void report_status(const std::string& line) { notify("WATCHDOG=1\nSTATUS=" + shorten(printable(line), 300)); }
void report_stopping(Duration may_take) {
  notify(fmt::format("STOPPING=1\nSTATUS=Stopping the workers\nEXTEND_TIMEOUT_USEC={}",
                     std::chrono::microseconds(may_take).count()));
}
void report_event(bool /*is_error*/, const std::string& /*text*/) {}

std::optional<std::string> service_may_hide_gpus() {
  if (!is_under_service_manager()) return std::nullopt;
  return "If `gpusup devices` shows cards that the service does not see, its user may lack access to them: check that "
         "it is in the groups that own /dev/dri/* and /dev/kfd.";
}

std::optional<Error> check_trusted(const fs::path& file, bool unattended) {
  std::error_code ignored;
  if (geteuid() != 0 || !fs::is_regular_file(file, ignored)) return std::nullopt;
  for (fs::path path : {fs::absolute(file), fs::weakly_canonical(file, ignored)}) {
    do {
      if (others_can_write(path, unattended)) {
        return Error{
            fmt::format("other users can write to {}, and so could make gpusup run anything as root", path.string()),
            fmt::format("Run `chown root {0}` and `chmod go-w {0}`.", shell_quote(path.string()))};
      }
      path = path.parent_path();
    } while (unattended && path.has_relative_path());
  }
  return std::nullopt;
}

}  // namespace gpusup::os
