#pragma once

#include <vector>

#include "model/config.hpp"
#include "model/launch.hpp"

namespace gpusup::daemon {

/// Warns of what is valid but will hardly do what the user means, such as naming a file that a worker cannot find.
void warn_about_likely_slips(const std::vector<Launch>& launches, const Config& config, Diagnostics& diagnostics);

}  // namespace gpusup::daemon
