#pragma once

#include <memory>
#include <optional>

#include "os/windows/win32.hpp"

namespace gpusup::os {

inline constexpr const wchar_t* service_name = L"gpusup";

using ServiceHandle = std::unique_ptr<SC_HANDLE__, decltype(&CloseServiceHandle)>;

/// Null, with the cause in GetLastError(), if it is not installed or the access is refused.
ServiceHandle open_service(DWORD access);
DWORD state_of(const ServiceHandle& service);

/// Makes the folder. One that an administrator has made by hand in ProgramData is open to all users, and is closed.
void make_private(const std::filesystem::path& folder);

/// Refuses a file or folder that anyone but SYSTEM, administrators and this user can change.
std::optional<Error> check_only_administrators_write(const std::filesystem::path& path);

/// Sets what the installer's tables cannot: recovery actions, time to stop at shutdown, and the Event Log source.
void complete_registration();

}  // namespace gpusup::os
