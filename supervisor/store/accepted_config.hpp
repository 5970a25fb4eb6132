#pragma once

#include <filesystem>
#include <map>
#include <string>

/// A copy of the last config that a service accepted, for when the real one is broken at boot.
namespace gpusup::store {

/// Contents by absolute path.
using ConfigFiles = std::map<std::string, std::string>;

std::filesystem::path accepted_config_file(const std::filesystem::path& state_folder);

/// Replaces the copy in one step. It may hold secrets, so only its owner can read it.
void write_accepted_config(const std::filesystem::path& state_folder, const ConfigFiles& files);
/// Empty if there is none that this version can read.
ConfigFiles read_accepted_config(const std::filesystem::path& state_folder);

}  // namespace gpusup::store
