#pragma once

#include <optional>
#include <string_view>

#include "model/failure.hpp"

namespace gpusup::observe {

/// Recognises OpenCL's and CUDA's errors and the usual complaints about arguments. The result's `line` is empty.
std::optional<ErrorLine> known_error(std::string_view line);

}  // namespace gpusup::observe
