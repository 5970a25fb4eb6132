#pragma once

#include <optional>

#include "model/launch.hpp"

/// The files that must be in order before a worker starts.
namespace gpusup::daemon {

/// Makes the work directory, or an empty scratch one for a trial, and the folder that lists the worker's one driver.
/// Removes and names the job's lock files that are older than the given time by the wall clock; a newer one may be
/// held by another program. This waits for the disk, so it is not for the event loop.
Result<Words> prepare_workspace(const Launch& launch, bool is_trial, Time locks_stale_before);

}  // namespace gpusup::daemon
