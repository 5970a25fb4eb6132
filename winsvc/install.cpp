#include <fmt/format.h>

#include <array>

#include "os/service.hpp"
#include "service.hpp"

namespace gpusup::os {
namespace {

constexpr const wchar_t* logon_key = L"Software\\Microsoft\\Windows\\CurrentVersion\\Run";
constexpr const wchar_t* event_source_key = L"SYSTEM\\CurrentControlSet\\Services\\EventLog\\Application\\gpusup";
constexpr Duration time_to_stop = 10min;

ServiceHandle open_manager(DWORD access) { return {OpenSCManagerW(nullptr, nullptr, access), CloseServiceHandle}; }

Error failure(std::string_view doing) {
  const DWORD code = GetLastError();
  return {fmt::format("the service cannot be {}: {}", doing, last_error(code)),
          code == ERROR_ACCESS_DENIED ? "Open the terminal with \"Run as administrator\", or add --at-logon." : ""};
}

LSTATUS set_text(HKEY root, const wchar_t* key, const wchar_t* name, const std::wstring& text) {
  return RegSetKeyValueW(root, key, name, REG_SZ, text.c_str(),
                         static_cast<DWORD>((text.size() + 1) * sizeof(wchar_t)));
}

// Without the quotes, Windows would try C:\Program.exe first.
std::wstring service_command() { return L'"' + own_program().native() + L"\" service run"; }

DWORD wait_while(const ServiceHandle& service, DWORD pending) {
  const auto patience = std::chrono::steady_clock::now() + time_to_stop;
  while (state_of(service) == pending && std::chrono::steady_clock::now() < patience) Sleep(50);
  return state_of(service);
}

void stop(const ServiceHandle& service) {
  SERVICE_STATUS ignored{};
  wait_while(service, SERVICE_START_PENDING);
  ControlService(service.get(), SERVICE_CONTROL_STOP, &ignored);
  wait_while(service, SERVICE_STOP_PENDING);
}

Result<std::string> install_at_logon() {
  std::wstring command = command_line({own_program().string(), "service", "run", "--at-logon"});
  if (const LSTATUS status = set_text(HKEY_CURRENT_USER, logon_key, service_name, command); status != ERROR_SUCCESS) {
    return Error{"gpusup cannot be added to the programs that start at logon: " +
                 last_error(static_cast<DWORD>(status))};
  }
  std::error_code ignored;
  std::filesystem::create_directories(config_folder_of(ServiceKind::user), ignored);
  STARTUPINFOW startup{.cb = sizeof startup, .dwFlags = STARTF_USESHOWWINDOW, .wShowWindow = SW_SHOWMINNOACTIVE};
  PROCESS_INFORMATION created{};
  if (!CreateProcessW(nullptr, command.data(), nullptr, nullptr, FALSE, CREATE_NEW_CONSOLE, nullptr, nullptr, &startup,
                      &created))
    return failure("started");
  for (const HANDLE handle : {created.hProcess, created.hThread}) CloseHandle(handle);
  return std::string("gpusup is running in a window of its own, and starts whenever you log on.");
}

}  // namespace

ServiceHandle open_service(DWORD access) {
  const ServiceHandle manager = open_manager(SC_MANAGER_CONNECT);
  return {manager ? OpenServiceW(manager.get(), service_name, access) : nullptr, CloseServiceHandle};
}

DWORD state_of(const ServiceHandle& service) {
  SERVICE_STATUS status{};
  return service && QueryServiceStatus(service.get(), &status) ? status.dwCurrentState : SERVICE_STOPPED;
}

void complete_registration() {
  const ServiceHandle service = open_service(SERVICE_CHANGE_CONFIG | SERVICE_START);
  // The last action repeats for ever.
  std::array actions{SC_ACTION{SC_ACTION_RESTART, 1000}, SC_ACTION{SC_ACTION_RESTART, 5000},
                     SC_ACTION{SC_ACTION_RESTART, 30'000}};
  SERVICE_FAILURE_ACTIONSW recovery{.dwResetPeriod = 3600, .cActions = actions.size(), .lpsaActions = actions.data()};
  SERVICE_FAILURE_ACTIONS_FLAG after_errors_too{TRUE};
  SERVICE_PRESHUTDOWN_INFO at_shutdown{static_cast<DWORD>(time_to_stop.count())};
  ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS, &recovery);
  ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, &after_errors_too);
  ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_PRESHUTDOWN_INFO, &at_shutdown);
  ChangeServiceConfigW(service.get(), SERVICE_NO_CHANGE, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE,
                       service_command().c_str(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  set_text(HKEY_LOCAL_MACHINE, event_source_key, L"EventMessageFile", own_program().native());
}

Result<std::string> install_service(ServiceKind kind) {
  if (kind == ServiceKind::user) return install_at_logon();
  // SYSTEM must not run a program that a user could replace.
  if (auto refusal = check_only_administrators_write(own_program())) {
    return Error{refusal->message, "Put gpusup under C:\\Program Files, as the .msi does, or add --at-logon."};
  }
  const ServiceHandle manager = open_manager(SC_MANAGER_CREATE_SERVICE);
  if (!manager) return failure("installed");
  const std::wstring command = service_command();
  ServiceHandle service = open_service(SERVICE_ALL_ACCESS);
  if (service) {
    stop(service);
    ChangeServiceConfigW(service.get(), SERVICE_NO_CHANGE, SERVICE_AUTO_START, SERVICE_NO_CHANGE, command.c_str(),
                         nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  } else {
    service.reset(CreateServiceW(manager.get(), service_name, L"gpusup GPU supervisor", SERVICE_ALL_ACCESS,
                                 SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL, command.c_str(),
                                 nullptr, nullptr, nullptr, nullptr, nullptr));
  }
  if (!service) return failure("installed");
  if (!StartServiceW(service.get(), 0, nullptr)) return failure("started");
  if (wait_while(service, SERVICE_START_PENDING) != SERVICE_RUNNING)
    return Error{"the service is installed, but did not start", "The Application log in Event Viewer says why."};
  return std::string("The service is running, and starts at boot.");
}

Result<std::string> uninstall_service(ServiceKind kind) {
  if (kind == ServiceKind::user) {
    RegDeleteKeyValueW(HKEY_CURRENT_USER, logon_key, service_name);
    return std::string("gpusup no longer starts at logon. If it is running, press Ctrl-C in its window.");
  }
  const ServiceHandle service = open_service(SERVICE_STOP | SERVICE_QUERY_STATUS | DELETE);
  if (!open_service(SERVICE_QUERY_STATUS))
    return std::string("The system's service is not installed. For the one that starts at logon, add --at-logon.");
  if (!service) {
    SetLastError(ERROR_ACCESS_DENIED);
    return failure("removed");
  }
  stop(service);
  if (!DeleteService(service.get())) return failure("removed");
  RegDeleteKeyW(HKEY_LOCAL_MACHINE, event_source_key);
  return std::string("The service is stopped, and no longer starts at boot.");
}

}  // namespace gpusup::os
