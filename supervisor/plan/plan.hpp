#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "model/config.hpp"
#include "model/launch.hpp"

namespace gpusup::plan {

struct Rig {
  const std::vector<Device>& devices;  ///< Lost cards too, whose workers are planned but get no CPU.
  const Topology& topology;
  std::filesystem::path state_dir;
  std::map<std::string, CpuSet> running_on;  ///< By WorkerName::key().
};

/// Every worker that the config asks for on this rig. A worker that an error concerns is left out, so what is
/// returned is always safe to run.
std::vector<Launch> make_plan(const Config& config, const Rig& rig, Diagnostics& diagnostics);

}  // namespace gpusup::plan
