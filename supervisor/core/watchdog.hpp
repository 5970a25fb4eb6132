#pragma once

#include <optional>

#include "core/state.hpp"
#include "core/verdict.hpp"

namespace gpusup::core {

/// Takes in one line's meaning for the worker's run.
void observe(Turn& turn, Worker& worker, const Observation& seen);

/// Looks at a run that is not stopping, and gives the failure if it has passed a limit.
std::optional<Verdict> watch(Turn& turn, Worker& worker);

}  // namespace gpusup::core
