#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "report/rig.hpp"

/// The `--json` forms, as docs/commands.md describes them.
namespace gpusup::report {

std::string status_json(const Snapshot& snapshot);
std::string devices_json(const std::vector<Device>& devices, const Topology& topology);
std::string plan_json(const std::string& rig, const std::vector<PlannedWorker>& workers,
                      const Words& unowned_directories);
std::string events_json(const std::vector<StoredEvent>& events);
std::string rates_json(const std::vector<HourlyRate>& rates);

}  // namespace gpusup::report
