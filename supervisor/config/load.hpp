#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "model/config.hpp"

namespace gpusup::config {

/// What loading needs from the machine.
struct Host {
  /// Nothing if there is no such file. Needs to give no more than `limit` bytes.
  std::function<Result<std::optional<std::string>>(const std::filesystem::path& file, std::size_t limit)> read_file;
  /// The program that a bare name on PATH, or else a path, stands for.
  std::function<Result<std::string>(const std::filesystem::path& name)> find_program;
  std::string host_name;
  std::filesystem::path bin_dir, current_dir, home_dir, user_config_dir;
};

struct Request {
  std::optional<std::filesystem::path> file;  ///< Without one, the built-in default.
  std::optional<std::string> rig;             ///< Load as another rig would, whose programs may not be here.
};

/// Reads the config, its profiles and the rig's local file. Gives nothing if there are errors.
std::optional<Config> load(const Request& request, const Host& host, Diagnostics& diagnostics);

}  // namespace gpusup::config
