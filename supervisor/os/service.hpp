#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "model/time.hpp"

/// Running at boot: under systemd, or the Windows service manager.
namespace gpusup::os {

/// The whole machine's service, or one user's, which needs no administrator.
enum class ServiceKind { system, user };

std::filesystem::path state_folder_of(ServiceKind kind);
std::filesystem::path config_folder_of(ServiceKind kind);
/// Tells even a user who may not talk to it.
bool system_service_is_running();

/// Both say what they did. Neither touches config, work or history.
Result<std::string> install_service(ServiceKind kind);
Result<std::string> uninstall_service(ServiceKind kind);

/// Whether a service manager that expects reports has started this process.
bool is_under_service_manager();
/// Connects to the service manager, and calls `body`, which gives the exit status.
int run_as_service(ServiceKind kind, const std::function<int()>& body);
/// Ends the process without destructors or flushing, but not without telling the service manager.
[[noreturn]] void exit_at_once(int status);
/// What the service manager runs after the service has ended, however it did.
void clean_up_after_service(const std::filesystem::path& state_folder);

/// Reports to the service manager. They do nothing when there is none.
void report_ready();
/// Also tells its watchdog that the event loop is turning.
void report_status(const std::string& line);
void report_stopping(Duration may_take);
/// For the system's own log, where stderr does not already lead there. It may block.
void report_event(bool is_error, const std::string& text);

/// A cause to name when this process sees no GPU, if the way it was started could be one.
std::optional<std::string> service_may_hide_gpus();

/// A config names programs to run, so whoever can write it gets this process's rights. Gives the refusal if those
/// are root's or SYSTEM's and others can write the file or, when `unattended`, replace it.
std::optional<Error> check_trusted(const std::filesystem::path& file, bool unattended);

}  // namespace gpusup::os
