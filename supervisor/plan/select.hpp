#pragma once

#include <vector>

#include "model/job.hpp"

namespace gpusup::plan {

bool matches(const Selector& selector, const Device& device);

/// Whether the job's `devices` picks this device from among all of the rig's.
bool takes(const Job& job, const Device& device, const std::vector<Device>& all);

/// A job's settings for one card, after its `per_device` rules.
struct CardSettings {
  bool enabled = true;
  int instances = 1;
  Templates args;
  Environment env;
  std::optional<Template> workdir;
  CpuRequest cpu;
  Settings tune;
};

CardSettings settings_for(const Job& job, const Device& device);

}  // namespace gpusup::plan
