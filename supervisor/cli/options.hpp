#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "model/text.hpp"
#include "model/time.hpp"

namespace gpusup::cli {

struct Options {
  std::string command;
  std::filesystem::path state_folder;  ///< Absolute.
  std::optional<std::filesystem::path> config, topology;
  std::optional<std::string> rig;
  std::string what, to;
  std::optional<Duration> duration, probe_timeout;
  std::size_t lines = 50;
  bool state_folder_was_given = false, for_user = false;
  bool json = false, watch = false, follow = false;
};

/// Gives an exit status instead when it has printed help, the version or a usage error.
std::variant<Options, int> parse_options(const Words& argv);

}  // namespace gpusup::cli
