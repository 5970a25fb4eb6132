#pragma once

#include <filesystem>
#include <optional>

#include "store/sqlite.hpp"

namespace gpusup::store {

std::filesystem::path history_file(const std::filesystem::path& state_folder);

/// Makes the file and its tables if need be. Both refuse a file from a newer gpusup, and leave it as it is.
Database open_for_writing(const std::filesystem::path& state_folder);
/// Nothing if there is no history yet.
std::optional<Database> open_for_reading(const std::filesystem::path& state_folder);

/// Keeps every table within its bound, dropping the oldest rows.
void prune(Database& database);

}  // namespace gpusup::store
