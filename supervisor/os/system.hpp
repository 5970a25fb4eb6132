#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "model/time.hpp"

namespace gpusup::os {

using Variables = std::map<std::string, std::string>;

/// Must come first in main(): makes this process independent of the signals and limits that it inherited.
void prepare_process();

/// The environment as gpusup was given it.
const Variables& inherited_environment();
std::optional<std::string> variable(const std::string& name);

std::string host_name();
std::filesystem::path own_folder();
std::filesystem::path home_folder();
std::filesystem::path default_state_folder();
std::filesystem::path user_config_folder();
std::filesystem::path system_config_folder();

Time wall_clock();
Time boot_time();
/// What to add to UTC for the local time at that moment.
Duration utc_offset(Time time);

/// The first `limit` bytes; nothing if there is no such file.
Result<std::optional<std::string>> read_file(const std::filesystem::path& file, std::size_t limit);

/// Finds a bare name on PATH, and checks that a path is a program that can be run.
Result<std::string> find_program(const std::filesystem::path& name);

/// Makes the folder, closed to other users, and claims it for as long as the result lives.
Result<std::shared_ptr<void>> lock_state_folder(const std::filesystem::path& folder);

}  // namespace gpusup::os
