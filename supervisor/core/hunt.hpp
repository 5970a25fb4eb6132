#pragma once

#include "core/state.hpp"

namespace gpusup::core {

/// While a worker runs well without several rejected settings, tries them one by one in the job's trial, beside it.
/// Those that pass are restored, provided that the trial showed the fault with some other.
void hunt(Turn& turn, Worker& worker);

void observe_trial(Worker& worker, const Observation& seen);
void end_trial(Turn& turn, Worker& worker, const Exit& exit);

/// Ends the search without a result; it starts over when the worker next runs well.
void abandon_hunt(Turn& turn, Worker& worker);

}  // namespace gpusup::core
