#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/device.hpp"

namespace gpusup {

/// Hardware threads, by the operating system's numbers.
using CpuSet = std::set<int>;

/// Reads "0-3,8".
std::optional<CpuSet> parse_cpus(std::string_view text);
std::string format_cpus(const CpuSet& cpus);

struct Core {
  std::vector<int> threads;  ///< Only those that gpusup may use; never empty.
  int speed = 0;             ///< Higher is faster.
  int l2 = 0;                ///< Equal for cores that share a level 2 cache.
};

struct Topology {
  struct PciDevice {
    PciAddress address;
    CpuSet near;
  };

  std::vector<Core> cores;
  std::vector<PciDevice> pci_devices;

  [[nodiscard]] CpuSet cpus() const;
  /// Null unless exactly one device matches.
  [[nodiscard]] const PciDevice* find(const PciAddress& address) const;
  /// A device that cannot be found is near every CPU.
  [[nodiscard]] CpuSet near(const std::optional<PciAddress>& address) const;
};

}  // namespace gpusup
