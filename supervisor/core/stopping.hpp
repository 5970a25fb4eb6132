#pragma once

#include "core/state.hpp"

namespace gpusup::core {

/// Sends the process its one stop signal, unless it has had it.
void begin_stop(Turn& turn, const Worker& worker, Process& process, std::string because);

/// Kills a stopping process at its deadline, and calls it stuck if even that does not end it.
void escalate(Turn& turn, const Worker& worker, Process& process);

}  // namespace gpusup::core
