#include "os/system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <io.h>

#include <array>
#include <ctime>

#include "os/windows/win32.hpp"
// Needs windows.h first.
#include <shellapi.h>

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> program_at(const fs::path& path) {
  for (const fs::path& candidate : {fs::path(path) += ".exe", path}) {
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored))
      return is_network_path(candidate.string()) ? candidate : fs::absolute(candidate).make_preferred();
  }
  return std::nullopt;
}

}  // namespace

Words prepare_process(int /*argc*/, char** /*argv*/) {
  // Children inherit both: no dialog that waits for a click when one crashes, and Ctrl-C not ignored.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  SetConsoleCtrlHandler(nullptr, FALSE);
  SetConsoleOutputCP(CP_UTF8);
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  const LocalMemory owner(static_cast<void*>(words), LocalFree);
  Words argv;
  for (int i = 0; i < count; ++i) argv.push_back(narrow(words[i]));
  return argv;
}

// Names are in capitals here, since Windows ignores their case.
const Variables& inherited_environment() {
  static const Variables variables = [] {
    Variables all;
    wchar_t* block = GetEnvironmentStringsW();
    for (std::wstring_view entry = block; !entry.empty(); entry = entry.data() + entry.size() + 1) {
      const auto equals = entry.find(L'=', 1);
      std::wstring name(entry.substr(0, equals));
      all.emplace(narrow(CharUpperW(name.data())), narrow(entry.substr(equals + 1)));
    }
    FreeEnvironmentStringsW(block);
    return all;
  }();
  return variables;
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return narrow(name.data());
}

fs::path own_folder() { return own_program().parent_path(); }
fs::path home_folder() { return variable("USERPROFILE").value_or("C:\\"); }

Time boot_time() { return wall_clock() - Duration(GetTickCount64()); }

Duration utc_offset(Time time) {
  const std::time_t moment = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  localtime_s(&local, &moment);
  return std::chrono::seconds(_mkgmtime(&local) - moment);
}

Result<std::string> find_program(const fs::path& name) {
  auto found = name.has_parent_path() ? program_at(name) : std::nullopt;
  for (const auto& folder : split(variable("PATH").value_or(""), ';')) {
    if (!found && !name.has_parent_path() && !folder.empty()) found = program_at(folder / name);
  }
  if (!found) return no_such_program(name);
  // Windows would hand it to cmd.exe, which reads the arguments as shell text.
  if (const auto ending = lower(found->extension().string()); ending == ".bat" || ending == ".cmd") {
    return Error{fmt::format("{} is a batch file, which needs a shell", found->string()),
                 "Name the program that it starts, or write [cmd, /c, call, FILE]."};
  }
  return found->string();
}

Result<std::shared_ptr<void>> lock_state_folder(const fs::path& folder) {
  create_private_folder(folder);
  const HANDLE lock =
      CreateFileW((folder / "supervisor.lock").c_str(), GENERIC_READ, 0, nullptr, OPEN_ALWAYS, 0, nullptr);
  if (lock != INVALID_HANDLE_VALUE) return std::shared_ptr<void>(lock, CloseHandle);
  return GetLastError() == ERROR_SHARING_VIOLATION ? already_running(folder)
                                                   : unusable_state_folder(folder, last_error());
}

// An affinity mask covers one processor group.
bool affinity_shows_every_usable_cpu() { return GetActiveProcessorGroupCount() == 1; }

}  // namespace gpusup::os
