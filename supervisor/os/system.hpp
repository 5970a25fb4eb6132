#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "model/text.hpp"
#include "model/time.hpp"

namespace gpusup::os {

using Variables = std::map<std::string, std::string>;

/// Must come first in main(): makes this process independent of the signals and limits that it inherited.
/// Gives its arguments, in UTF-8.
Words prepare_process(int argc, char** argv);

/// The environment as gpusup was given it.
const Variables& inherited_environment();
std::optional<std::string> variable(const std::string& name);

std::string host_name();
std::filesystem::path own_folder();
std::filesystem::path home_folder();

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

/// False where this process's affinity can name only a part of the machine, whatever it may use.
bool affinity_shows_every_usable_cpu();

/// The words that both platforms use.
Error already_running(const std::filesystem::path& state_folder);
Error unusable_state_folder(const std::filesystem::path& state_folder, const std::string& cause);
Error no_such_program(const std::filesystem::path& name);

}  // namespace gpusup::os
