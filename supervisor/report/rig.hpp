#pragma once

#include <string>
#include <vector>

#include "model/launch.hpp"
#include "report/table.hpp"

namespace gpusup::report {

/// The selector that picks exactly this device, as YAML.
std::string selector_for(const Device& device);

std::string devices_text(const std::vector<Device>& devices, const Topology& topology, const Screen& screen);

/// A worker as `gpusup plan` shows it.
struct PlannedWorker {
  Launch launch;
  Settings settings;
  Words notes;  ///< Why some settings are left out.
};

std::string plan_text(const std::vector<PlannedWorker>& workers, const Screen& screen);

/// A commented config that runs the built-in load on these devices.
std::string starter_config(const std::vector<Device>& devices);

}  // namespace gpusup::report
