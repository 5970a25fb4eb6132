#include "os/service.hpp"

#include <fmt/format.h>

#include <mutex>

#include "os/system.hpp"
#include "service.hpp"
// Needs windows.h first.
#include <shlobj.h>

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

// The one message in messages.mc, which only repeats its text.
constexpr DWORD plain_message = 1;

std::function<int()> service_body;
int exit_status = 0;
SERVICE_STATUS_HANDLE manager = nullptr;

// Not from the environment, which differs between a service and a terminal.
fs::path own_folder_in(const KNOWNFOLDERID& known) {
  wchar_t* path = nullptr;
  const HRESULT result = SHGetKnownFolderPath(known, KF_FLAG_DONT_VERIFY, nullptr, &path);
  const std::unique_ptr<void, decltype(&CoTaskMemFree)> owner(path, CoTaskMemFree);
  if (FAILED(result)) throw std::runtime_error("Windows does not say where its application data is");
  return fs::path(path) / "gpusup";
}

void report(DWORD state, Duration may_take = {}) {
  static std::mutex mutex;
  static DWORD checkpoint = 0;
  const std::scoped_lock lock(mutex);
  if (manager == nullptr) return;
  const DWORD accepted = SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_PRESHUTDOWN | SERVICE_ACCEPT_PARAMCHANGE;
  SERVICE_STATUS status{SERVICE_WIN32_OWN_PROCESS,
                        state,
                        state == SERVICE_RUNNING ? accepted : 0,
                        static_cast<DWORD>(exit_status == 0 ? NO_ERROR : ERROR_SERVICE_SPECIFIC_ERROR),
                        static_cast<DWORD>(exit_status),
                        may_take > 0ms ? ++checkpoint : 0,
                        static_cast<DWORD>(may_take.count())};
  SetServiceStatus(manager, &status);
}

DWORD WINAPI handle_control(DWORD control, DWORD /*type*/, void* /*data*/, void* /*context*/) {
  if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_PRESHUTDOWN) {
    report(SERVICE_STOP_PENDING, 30s);
    request_stop();
  } else if (control == SERVICE_CONTROL_PARAMCHANGE) {
    request_reload();
  } else if (control != SERVICE_CONTROL_INTERROGATE) {
    return ERROR_CALL_NOT_IMPLEMENTED;
  }
  return NO_ERROR;
}

int run_body() try {
  for (const fs::path& folder : {config_folder_of(ServiceKind::system), state_folder_of(ServiceKind::system)})
    make_private(folder);
  // A user could have made the folder first, and filled the history with arguments of their choosing.
  const auto refusal = check_trusted(state_folder_of(ServiceKind::system), true);
  if (refusal) report_event(true, refusal->text());
  return refusal ? 1 : service_body();
} catch (const std::exception& error) {
  report_event(true, error.what());
  return 1;
}

void WINAPI service_main(DWORD /*argc*/, wchar_t** /*argv*/) {
  manager = RegisterServiceCtrlHandlerExW(service_name, handle_control, nullptr);
  report(SERVICE_START_PENDING, 30s);

  exit_status = run_body();
  report(SERVICE_STOPPED);
}

}  // namespace

fs::path config_folder_of(ServiceKind kind) {
  return own_folder_in(kind == ServiceKind::system ? FOLDERID_ProgramData : FOLDERID_RoamingAppData);
}

fs::path state_folder_of(ServiceKind kind) {
  return kind == ServiceKind::system ? config_folder_of(kind) / "state" : own_folder_in(FOLDERID_LocalAppData);
}

bool system_service_is_running() { return state_of(open_service(SERVICE_QUERY_STATUS)) != SERVICE_STOPPED; }

bool is_under_service_manager() { return manager != nullptr; }

int run_as_service(ServiceKind kind, const std::function<int()>& body) {
  service_body = body;
  std::wstring name = service_name;
  const SERVICE_TABLE_ENTRYW table[] = {{name.data(), service_main}, {}};
  // The dispatcher fails at once when a person, not the service manager, has started this.
  return kind == ServiceKind::system && StartServiceCtrlDispatcherW(table) ? exit_status : body();
}

void exit_at_once(int status) {
  exit_status = status;
  report(SERVICE_STOPPED);
  std::_Exit(status);
}

// The jobs see to that.
void clean_up_after_service(const fs::path& /*state_folder*/) {}

void report_ready() {
  report(SERVICE_RUNNING);
  if (manager != nullptr) complete_registration();
}

void report_status(const std::string& /*line*/) {}
void report_stopping(Duration may_take) { report(SERVICE_STOP_PENDING, may_take); }

void report_event(bool is_error, const std::string& text) {
  const HANDLE log = manager != nullptr ? RegisterEventSourceW(nullptr, service_name) : nullptr;
  if (log == nullptr) return;
  // The viewer would read "%1" in the text as a placeholder.
  const std::wstring message = wide(replace_all(printable(text), "%", "% "));
  const wchar_t* strings[] = {message.c_str()};
  ReportEventW(log, is_error ? EVENTLOG_ERROR_TYPE : EVENTLOG_WARNING_TYPE, 0, plain_message, nullptr, 1, 0, strings,
               nullptr);
  DeregisterEventSource(log);
}

std::optional<std::string> service_may_hide_gpus() {
  if (manager == nullptr) return std::nullopt;
  return fmt::format(
      "Some drivers show no GPU to a Windows service. If `gpusup devices` lists your cards, run `gpusup service "
      "uninstall`, move the config from {} "
      "to %APPDATA%\\gpusup, and run `gpusup service install --at-logon` as the user who logs on.",
      config_folder_of(ServiceKind::system).string());
}

}  // namespace gpusup::os
