#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "config/load.hpp"
#include "store/accepted_config.hpp"

namespace gpusup::daemon {

/// Who will run what the config names, which decides how closely its files' permissions are looked at.
enum class ConfigUse { shown, run, run_unattended };

struct LoadedConfig {
  Config config;
  store::ConfigFiles files;  ///< All that was read for it.
};

/// Loads a config from this machine's files.
std::optional<LoadedConfig> load_config(const config::Request& request, ConfigUse use, Diagnostics& diagnostics);

/// Loads it as it was when a service with this state folder last accepted it.
std::optional<LoadedConfig> load_accepted_config(const std::filesystem::path& file,
                                                 const std::filesystem::path& state_folder);

/// No jobs, until a reload finds some in the file.
LoadedConfig idle_config(const std::filesystem::path& file);

}  // namespace gpusup::daemon
