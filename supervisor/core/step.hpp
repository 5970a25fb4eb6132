#pragma once

#include "core/events.hpp"
#include "core/state.hpp"

namespace gpusup::core {

/// The whole lifecycle: takes in one event and says what to do. `now` never goes back.
Effects step(State& state, const Event& event, Time now);

/// What status shows, as far as the core knows it.
Snapshot snapshot(const State& state, Time now);

}  // namespace gpusup::core
