#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/service.hpp"
#include "service.hpp"
// Needs windows.h first.
#include <aclapi.h>
#include <lm.h>

namespace gpusup::os {
namespace {

bool is_trusted(PSID sid) {
  constexpr std::string_view administrators = "S-1-5-32-544",
                             trusted_installer = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";
  const std::string text = sid_text(sid);
  return text == system_sid || text == administrators || text == trusted_installer;
}

// A file that an administrator saves may belong to their account, and then its rules name that account too.
bool is_administrator(PSID sid) {
  if (is_trusted(sid)) return true;
  std::array<wchar_t, 256> name{}, domain{};
  DWORD name_size = name.size(), domain_size = domain.size(), count = 0, total = 0;
  SID_NAME_USE use{};
  alignas(SID) std::array<char, SECURITY_MAX_SID_SIZE> group{};
  DWORD group_size = group.size();
  BYTE* members = nullptr;
  // The group's name depends on the language of Windows.
  if (!CreateWellKnownSid(WinBuiltinAdministratorsSid, nullptr, group.data(), &group_size) ||
      !LookupAccountSidW(nullptr, group.data(), name.data(), &name_size, domain.data(), &domain_size, &use) ||
      NetLocalGroupGetMembers(nullptr, name.data(), 0, &members, MAX_PREFERRED_LENGTH, &count, &total, nullptr) !=
          NERR_Success) {
    return false;
  }
  const auto* first = reinterpret_cast<LOCALGROUP_MEMBERS_INFO_0*>(members);
  const bool found =
      std::any_of(first, first + count, [&](const auto& member) { return EqualSid(member.lgrmi0_sid, sid); });
  NetApiBufferFree(members);
  return found;
}

bool others_can_write(const std::filesystem::path& path) {
  constexpr ACCESS_MASK changes = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | DELETE | WRITE_DAC |
                                  WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
  const auto may = [](PSID sid) { return sid_text(sid) == own_sid() || is_administrator(sid); };
  PSID owner = nullptr;
  ACL* rules = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  const DWORD status =
      GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                            &owner, nullptr, &rules, nullptr, &descriptor);
  if (status != ERROR_SUCCESS) return status != ERROR_FILE_NOT_FOUND && status != ERROR_PATH_NOT_FOUND;
  const LocalMemory memory(descriptor, LocalFree);
  if (rules == nullptr || !may(owner)) return true;
  void* entry = nullptr;
  for (DWORD i = 0; i < rules->AceCount && GetAce(rules, i, &entry); ++i) {
    auto* rule = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    const bool applies =
        rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && (rule->Header.AceFlags & INHERIT_ONLY_ACE) == 0;
    if (applies && (rule->Mask & changes) != 0 && !may(&rule->SidStart)) return true;
  }
  return false;
}

}  // namespace

void make_private(const std::filesystem::path& folder) {
  create_private_folder(folder);
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (!others_can_write(folder) ||
      GetNamedSecurityInfoW(folder.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr, nullptr,
                            nullptr, &descriptor) != ERROR_SUCCESS) {
    return;
  }
  const LocalMemory memory(descriptor, LocalFree);
  PrivateAccess access;
  ACL* rules = nullptr;
  BOOL present = FALSE, defaulted = FALSE;
  if (!is_administrator(owner) ||
      !GetSecurityDescriptorDacl(access.get()->lpSecurityDescriptor, &present, &rules, &defaulted))
    return;
  SetNamedSecurityInfoW(std::wstring(folder).data(), SE_FILE_OBJECT,
                        DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, nullptr, nullptr, rules,
                        nullptr);
}

std::optional<Error> check_only_administrators_write(const std::filesystem::path& path) {
  for (const auto& part : {path, path.parent_path()}) {
    if (!others_can_write(part)) continue;
    return Error{
        fmt::format("other users can write to {}, and so could make gpusup run anything as SYSTEM", part.string()),
        "Under Properties, Security, make Administrators its owner, disable inheritance, and let only them and SYSTEM "
        "change it."};
  }
  return std::nullopt;
}

std::optional<Error> check_trusted(const std::filesystem::path& file, bool /*unattended*/) {
  std::error_code ignored;
  if ((own_sid() != system_sid && !is_under_service_manager()) || !std::filesystem::exists(file, ignored))
    return std::nullopt;
  return check_only_administrators_write(file);
}

}  // namespace gpusup::os
