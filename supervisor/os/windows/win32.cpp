#include "os/windows/win32.hpp"

#include <fmt/format.h>
#include <sddl.h>

#include <array>

namespace gpusup::os {

std::string last_error(DWORD code) {
  std::array<wchar_t, 512> text{};
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0, text.data(), text.size(),
                 nullptr);
  const std::string message = narrow(text.data());
  return fmt::format("{} (error {})", message.substr(0, message.find_last_not_of(". \r\n") + 1), code);
}

std::string sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (!ConvertSidToStringSidW(sid, &text)) return {};
  const LocalMemory owner(text, LocalFree);
  return narrow(text);
}

std::string own_sid() {
  HANDLE opened = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened);
  const Handle token(opened);
  alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
  DWORD size = 0;
  if (!GetTokenInformation(token.get(), TokenUser, user.data(), user.size(), &size)) return {};
  return sid_text(reinterpret_cast<TOKEN_USER*>(user.data())->User.Sid);
}

PrivateAccess::PrivateAccess() {
  const auto rules = wide(fmt::format("D:P(A;OICI;GA;;;SY)(A;OICI;GA;;;BA)(A;OICI;GA;;;{})", own_sid()));
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(rules.c_str(), SDDL_REVISION_1,
                                                            &attributes_.lpSecurityDescriptor, nullptr)) {
    throw std::runtime_error("access rights cannot be set up: " + last_error());
  }
  descriptor_.reset(attributes_.lpSecurityDescriptor);
}

void create_private_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  CreateDirectoryW(folder.c_str(), PrivateAccess().get());
}

std::filesystem::path own_program() {
  std::wstring name(32768, L'\0');
  name.resize(GetModuleFileNameW(nullptr, name.data(), static_cast<DWORD>(name.size())));
  return name;
}

// Backslashes are special only before a quote. Boost.Process 1.88 gets both cases wrong.
std::wstring command_line(const Words& argv) {
  Words quoted;
  for (const auto& word : argv) {
    std::string text;
    std::size_t backslashes = 0;
    for (const char c : word) {
      if (c == '"') text.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      text += c;
    }
    const bool is_plain = !word.empty() && word.find_first_of(" \t\n\"") == std::string::npos;
    quoted.push_back(is_plain ? word : fmt::format("\"{}{}\"", text, std::string(backslashes, '\\')));
  }
  return wide(join(quoted));
}

}  // namespace gpusup::os
