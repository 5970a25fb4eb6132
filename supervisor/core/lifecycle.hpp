#pragma once

#include <optional>

#include "core/state.hpp"

namespace gpusup::core {

/// Why a worker is not to start.
struct Hold {
  WorkerState state;
  std::string reason;
  Time until = never;
};

Hold hold_for_lost_card(const Worker& worker);

/// For a worker that has no run. A wait for a probe is not among these.
std::optional<Hold> hold_on(const State& state, const Worker& worker, Time now);

/// Moves the worker towards what it should be doing, and asks for a tick when it next needs one.
void reconcile(Turn& turn, Worker& worker);

void end_run(Turn& turn, Worker& worker, const event::Ended& ended);

}  // namespace gpusup::core
