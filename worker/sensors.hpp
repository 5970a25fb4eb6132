#pragma once

#include <vector>

#include "model/device.hpp"
#include "model/time.hpp"

namespace gpusup::worker {

/// Prints a line of JSON for each card at every interval, for ever. A card whose driver hangs delays no other.
/// GPUSUP_NVML, GPUSUP_SYSFS and GPUSUP_PROCFS name other places for NVML, /sys and /proc.
void report_sensors(const std::vector<PciAddress>& cards, Duration interval);

}  // namespace gpusup::worker
