#pragma once

#include <filesystem>
#include <vector>

#include "model/launch.hpp"
#include "model/memory.hpp"

/// Reading the history, which is safe while a supervisor writes it. No history yet reads as empty.
namespace gpusup::store {

/// With `set_damaged_aside`, a damaged file is renamed, so that a new one can begin; that is an error too.
Result<Memory> recall(const std::filesystem::path& state_folder, bool set_damaged_aside = false);

/// The latest `limit` for the workers that answer to `what`, oldest first.
Result<std::vector<StoredEvent>> recall_events(const std::filesystem::path& state_folder, const std::string& what,
                                               std::size_t limit);
Result<std::vector<HourlyRate>> recall_rates(const std::filesystem::path& state_folder, const std::string& what,
                                             std::size_t limit);

/// As much of a worker's name as can be told from its stored parts.
WorkerName remembered_name(const std::string& job, const std::string& card_id, int instance,
                           const std::vector<KnownCard>& cards);

}  // namespace gpusup::store
