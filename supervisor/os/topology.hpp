#pragma once

#include <filesystem>
#include <optional>

#include "model/result.hpp"
#include "model/topology.hpp"

namespace gpusup::os {

/// The CPUs that this process may use, or else the whole machine that an hwloc XML file describes.
Result<Topology> load_topology(const std::optional<std::filesystem::path>& xml = {});

}  // namespace gpusup::os
