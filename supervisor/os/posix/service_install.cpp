#include <fmt/format.h>
#include <sys/wait.h>

#include <array>
#include <fstream>
#include <map>

#include "os/posix/spawn.hpp"
#include "os/service.hpp"

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

constexpr const char* unit_name = "gpusup.service";
// Where the unit files in systemd/ expect the program.
constexpr const char* packaged_program = "/usr/bin/gpusup";

/// Does the steps of an installation until one fails.
class Installer {
 public:
  explicit Installer(ServiceKind kind) : is_system_(kind == ServiceKind::system) {}

  [[nodiscard]] fs::path unit_file() const {
    return (is_system_ ? "/etc/systemd/system" : config_folder_of(ServiceKind::user).parent_path() / "systemd/user") /
           fs::path(unit_name);
  }

  void run(Words argv) {
    if (error) return;
    const std::string shown = join(argv);
    const auto program = find_program(argv.front());
    auto channel = open_channel(false);
    if (program) argv.front() = *program;
    const auto pid = !program   ? program.error()
                     : !channel ? channel.error()
                                : spawn({argv}, {.output = channel->theirs.get(), .marker = helper_marker});
    if (!pid) {
      error = pid.error();
      return;
    }
    int status = 0;
    waitpid(*pid, &status, 0);
    std::array<char, 1024> output{};
    const bool has_output = read(channel->ours.get(), output.data(), output.size() - 1) > 0;
    if (status != 0)
      error = Error{fmt::format("`{}` failed: {}", shown,
                                has_output ? std::string(trim(output.data())) : describe_exit(status).description)};
  }

  void systemctl(const Words& arguments) {
    Words argv{"systemctl", is_system_ ? "--system" : "--user"};
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    run(argv);
  }

  void write_unit(const fs::path& program) {
    static const std::map<std::string, std::string> units{
#include "units.inc"
    };
    std::error_code ignored;
    if (error) return;
    if (is_system_ && program == packaged_program &&
        fs::exists(fs::path("/usr/lib/systemd/system") / unit_name, ignored)) {
      // One from an earlier installation would hide the package's.
      if (fs::is_regular_file(fs::symlink_status(unit_file(), ignored))) fs::remove(unit_file(), ignored);
      return;
    }
    const std::string quoted =
        '"' + replace_all(replace_all(replace_all(program.string(), "\\", "\\\\"), "\"", "\\\""), "%", "%%") + '"';
    fs::create_directories(unit_file().parent_path(), ignored);
    if (!(std::ofstream(unit_file()) << replace_all(units.at(is_system_ ? "gpusup" : "gpusup-user"), packaged_program,
                                                    quoted)
                                     << std::flush)) {
      error = Error{fmt::format("{} cannot be written: {}", unit_file().string(), last_error())};
    }
  }

  std::optional<Error> error;

 private:
  bool is_system_;
};

// Not so while an image is being built, when enabling the unit is all that can be done.
bool systemd_is_running() { return access("/run/systemd/system", F_OK) == 0; }

// The service's user cannot enter a private home folder, and has a /tmp of its own.
bool is_open_to_the_service(const fs::path& folder) {
  for (fs::path path = folder; path.has_relative_path(); path = path.parent_path()) {
    const fs::perms mode = fs::status(path).permissions();
    if ((mode & fs::perms::others_exec) == fs::perms::none || (mode & fs::perms::sticky_bit) != fs::perms::none)
      return false;
  }
  return true;
}

void prepare_system(Installer& installer, Words& report) {
  installer.run({"systemd-sysusers", "--inline", "u gpusup - \"GPU supervisor\" /var/lib/gpusup", "m gpusup video",
                 "m gpusup render"});
  installer.run({"mkdir", "-p", config_folder_of(ServiceKind::system).string()});
  fs::path folder = own_folder();
  if (!is_open_to_the_service(folder)) {
    // The libraries of an installed tree lie beside its bin/, and must come too.
    const fs::path copy = "/opt/gpusup", libraries = folder.parent_path() / "lib/gpusup";
    installer.run({"install", "-D", "-t", copy / "bin", folder / "gpusup", folder / "gpusup-worker"});
    if (fs::exists(libraries))
      installer.run({"cp", "-rT", "--remove-destination", libraries.parent_path(), copy / "lib"});
    report.push_back(
        fmt::format("The service cannot reach {}, so the programs were copied to {}.", folder.string(), copy.string()));
    folder = copy / "bin";
  }
  installer.write_unit(folder / "gpusup");
  if (const auto user = variable("SUDO_USER"); user && user != "root") {
    installer.run({"usermod", "-a", "-G", "gpusup", *user});
    report.push_back(fmt::format(
        "{} has joined the group gpusup, and from the next login can use `gpusup status` without sudo.", *user));
  }
}

std::optional<Error> check_rights(ServiceKind kind) {
  if (kind == ServiceKind::user || geteuid() == 0) return std::nullopt;
  return Error{"the system's service can be changed only by root",
               "Use sudo, or add --user for a service of your own."};
}

}  // namespace

Result<std::string> install_service(ServiceKind kind) {
  if (auto refusal = check_rights(kind)) return std::move(*refusal);
  Installer installer(kind);
  Words report;
  kind == ServiceKind::system ? prepare_system(installer, report) : installer.write_unit(own_folder() / "gpusup");
  if (systemd_is_running()) installer.systemctl({"daemon-reload"});
  installer.systemctl({"enable", "--force", unit_name});
  if (systemd_is_running()) installer.systemctl({"restart", unit_name});
  if (installer.error) return *installer.error;
  report.emplace_back(systemd_is_running() ? "The service is running, and starts at boot."
                                           : "The service starts at the next boot.");
  if (kind == ServiceKind::user) installer.run({"loginctl", "--no-ask-password", "enable-linger"});
  if (installer.error)
    report.back() =
        "The service runs while you are logged in. For it to start at boot, run: sudo loginctl enable-linger $USER";
  return join(report, "\n");
}

Result<std::string> uninstall_service(ServiceKind kind) {
  if (auto refusal = check_rights(kind)) return std::move(*refusal);
  Installer installer(kind);
  std::error_code ignored;
  if (!fs::exists(installer.unit_file(), ignored) &&
      (kind == ServiceKind::user || !fs::exists(fs::path("/usr/lib/systemd/system") / unit_name, ignored))) {
    return std::string("This service is not installed. The system's and your own (--user) are separate.");
  }
  if (systemd_is_running()) installer.systemctl({"stop", unit_name});
  installer.systemctl({"disable", unit_name});
  if (!installer.error) fs::remove(installer.unit_file(), ignored);
  if (systemd_is_running()) installer.systemctl({"daemon-reload"});
  if (installer.error) return *installer.error;
  return std::string("The service is stopped, and no longer starts at boot.");
}

}  // namespace gpusup::os
