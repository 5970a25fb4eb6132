#pragma once

#include <vector>

#include "model/device.hpp"
#include "model/topology.hpp"

namespace gpusup::plan {

/// By address; those without one last.
bool listed_before(const Device& a, const Device& b);

struct Catalogue {
  std::vector<Device> devices;
  std::vector<KnownCard> known;  ///< The cards that were known before, brought up to date, and the new ones.
  Words notes;
};

/// Turns what the platforms offer into one Device for each card, with its identity and its numbers.
/// `cuda_is_masked` says that gpusup itself inherited CUDA_VISIBLE_DEVICES, which then sets CUDA's order.
Catalogue catalogue(const std::vector<Platform>& platforms, const Topology& topology, std::vector<KnownCard> known,
                    bool cuda_is_masked = false);

}  // namespace gpusup::plan
