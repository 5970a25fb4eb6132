#pragma once

#include <optional>
#include <string>

#include "model/failure.hpp"

namespace gpusup {

/// What one line of a worker's output was taken for.
struct Observation {
  std::optional<Reading> reading;
  std::optional<ErrorLine> error;
  std::optional<std::string> answer;
  bool confirms_device = false;
  bool proves_settings = false;
  bool says_done = false;

  [[nodiscard]] bool any() const {
    return reading || error || answer || confirms_device || proves_settings || says_done;
  }
};

}  // namespace gpusup
