#pragma once

#include <optional>
#include <string>

#include "model/snapshot.hpp"

namespace gpusup::worker {

/// Nothing when NVIDIA's management library is absent or does not know the card.
std::optional<Sensors> read_nvml(const std::string& library, const PciAddress& card);

}  // namespace gpusup::worker
