#pragma once

#include <windows.h>

#include <filesystem>
#include <memory>
#include <string>

#include "model/result.hpp"
#include "model/text.hpp"

namespace gpusup::os {

// The standard library converts between UTF-8 and UTF-16 for paths.
inline std::wstring wide(std::string_view text) { return std::filesystem::path(text).native(); }
inline std::string narrow(std::wstring_view text) { return std::filesystem::path(text).string(); }

std::string last_error(DWORD code = GetLastError());

class Handle {
 public:
  explicit Handle(HANDLE handle = nullptr) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle, CloseHandle) {}

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] HANDLE get() const { return handle_.get(); }
  HANDLE release() { return handle_.release(); }

 private:
  std::unique_ptr<void, decltype(&CloseHandle)> handle_;
};

/// Memory that Windows has allocated for us.
using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

/// As "S-1-5-18".
std::string sid_text(PSID sid);
std::string own_sid();
inline constexpr const char* system_sid = "S-1-5-18";

/// Full access for this user, SYSTEM and administrators, and none for anybody else.
class PrivateAccess {
 public:
  PrivateAccess();
  SECURITY_ATTRIBUTES* get() { return &attributes_; }

 private:
  LocalMemory descriptor_{nullptr, LocalFree};
  SECURITY_ATTRIBUTES attributes_{sizeof attributes_};
};

/// Makes the folder, closed to other users, unless it exists.
void create_private_folder(const std::filesystem::path& folder);

std::filesystem::path own_program();

/// Quoted so that the C runtime of the program gives back exactly these words.
std::wstring command_line(const Words& argv);

/// These reach the callbacks of Loop::on_requests, from any thread. A stop that comes before there are any is kept.
void request_stop();
void request_reload();

}  // namespace gpusup::os
