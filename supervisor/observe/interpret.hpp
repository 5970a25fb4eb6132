#pragma once

#include <string_view>

#include "model/launch.hpp"
#include "model/observation.hpp"

namespace gpusup::observe {

/// Reads one line by the job's patterns and by the errors that need no profile. Secrets are hidden in the result.
Observation interpret(std::string_view line, const Launch& launch);

}  // namespace gpusup::observe
