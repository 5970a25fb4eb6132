#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/launch.hpp"

namespace gpusup::store {

/// An entry three levels below `work/` or `logs/`, where job, card and instance each name a level.
struct WorkerEntry {
  WorkerName name;
  std::filesystem::path path;
};
std::vector<WorkerEntry> worker_entries(const std::filesystem::path& folder, const std::vector<KnownCard>& cards);

/// The directories under `work/` that hold something and are not among the owned ones.
Words unowned_directories(const std::filesystem::path& state_folder, const std::set<std::string>& owned);

/// The directory that a user means: a path, or the id that its worker has or had.
Result<std::filesystem::path> find_directory(const std::filesystem::path& state_folder, const std::string& what,
                                             const std::vector<KnownCard>& cards);

/// Why the directory cannot go to this worker: one lies in the other, or holds its config or its program.
std::optional<Error> check_hand_over(const std::filesystem::path& from, const Launch& to, const std::string& config);

/// Renames `from` to `to`. What `to` held is set aside, never deleted. Says what it did.
Result<std::string> hand_over(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace gpusup::store
