#pragma once

#include <vector>

#include "model/device.hpp"

namespace gpusup::plan {

/// Gives each device its lasting id. A card is its UUID, else its address, else its label; one that gains or loses a
/// UUID at one address stays the same card. `known` is brought up to date.
void identify(std::vector<Device>& devices, std::vector<KnownCard>& known);

}  // namespace gpusup::plan
