#pragma once

#include <optional>

#include "model/launch.hpp"

/// The files that must be in order before a worker starts.
namespace gpusup::daemon {

/// Makes the work directory, or an empty scratch one for a trial, and the folder that lists the worker's one driver.
std::optional<Error> prepare_folders(const Launch& launch, bool is_trial);

/// Removes the job's lock files that are older than the given time by the wall clock, and names them. A newer one
/// may be held by another program.
Words remove_stale_locks(const Launch& launch, Time older_than);

}  // namespace gpusup::daemon
