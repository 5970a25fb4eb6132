#include "os/system.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>

namespace gpusup::os {

namespace fs = std::filesystem;

std::optional<std::string> variable(const std::string& name) {
  const auto found = inherited_environment().find(name);
  return found == inherited_environment().end() || found->second.empty() ? std::nullopt : std::optional(found->second);
}

Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

Result<std::optional<std::string>> read_file(const fs::path& file, std::size_t limit) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream && (errno == ENOENT || errno == ENOTDIR)) return std::optional<std::string>();
  std::string text;
  for (std::array<char, 16384> block{}; stream && text.size() < limit;) {
    text.append(block.data(), static_cast<std::size_t>(stream.read(block.data(), block.size()).gcount()));
  }
  if (!stream && !stream.eof())
    return Error{"this file cannot be read: " + std::generic_category().message(errno),
                 "Check its name and its permissions."};
  return std::optional(std::move(text));
}

Error already_running(const fs::path& state_folder) {
  return {fmt::format("another gpusup is already running with the state directory {}", state_folder.string()),
          "`gpusup status` shows it, and `gpusup reload` applies a changed config."};
}

Error unusable_state_folder(const fs::path& state_folder, const std::string& cause) {
  return {fmt::format("the state directory {} cannot be used: {}", state_folder.string(), cause),
          "Choose another with --state-dir."};
}

Error no_such_program(const fs::path& name) {
  if (!name.has_parent_path())
    return {fmt::format("there is no program `{}` on PATH", name.string()), "Install it, or give its full path."};
  return {fmt::format("there is no program {}", name.string()),
          "Check the path. A relative one starts at the config's folder."};
}

}  // namespace gpusup::os
