#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/topology.hpp"

namespace gpusup::plan {

struct Demand {
  CpuRequest request;
  CpuSet near;      ///< The CPUs that are close to the worker's card.
  CpuSet previous;  ///< Where it runs now, if it does.
};

struct Placement {
  CpuSet cpus;
  std::string why;
  bool shares_core = false;
};

/// The best placement for the rig as a whole. In order of priority: cores of their own, near their cards, of the
/// fastest kind, where they already are, with an L2 cache of their own, and not the first core.
/// At least one CPU must be left unreserved.
std::vector<Placement> place(const std::vector<Demand>& demands, const Topology& topology, const CpuSet& reserved = {});

}  // namespace gpusup::plan
