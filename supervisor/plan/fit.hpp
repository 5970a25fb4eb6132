#pragma once

#include <vector>

#include "model/device.hpp"
#include "model/tuning.hpp"

namespace gpusup::plan {

struct Fit {
  struct LeftOut {
    Setting setting;
    Diagnostic why;
    bool beyond_device;  ///< Otherwise the settings contradict each other on any card.
  };

  Settings settings;
  std::vector<LeftOut> left_out;
};

/// Flattens the layers, leaving out the strongest setting of each constraint that fails until all of them hold.
Fit fit(Settings layers, const TuneRules& rules, const Limits& limits);

}  // namespace gpusup::plan
