#include "model/topology.hpp"

#include <fmt/format.h>

namespace gpusup {

std::optional<CpuSet> parse_cpus(std::string_view text) {
  constexpr std::int64_t highest_cpu = 8191;
  CpuSet cpus;
  for (const auto& range : split(text, ',')) {
    const Words ends = split(range, '-');
    const auto first = parse_integer(trim(ends.front()));
    const auto last = parse_integer(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last || *last > highest_cpu) return std::nullopt;
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpus.end(), static_cast<int>(cpu));
  }
  return cpus;
}

std::string format_cpus(const CpuSet& cpus) {
  Words ranges;
  for (auto it = cpus.begin(); it != cpus.end();) {
    const int first = *it;
    int last = first;
    for (++it; it != cpus.end() && *it == last + 1; ++it) ++last;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ",");
}

CpuSet Topology::cpus() const {
  CpuSet all;
  for (const Core& core : cores) all.insert(core.threads.begin(), core.threads.end());
  return all;
}

const Topology::PciDevice* Topology::find(const PciAddress& address) const {
  const PciDevice* found = nullptr;
  for (const PciDevice& device : pci_devices) {
    if (!device.address.matches(address)) continue;
    if (found != nullptr) return nullptr;
    found = &device;
  }
  return found;
}

CpuSet Topology::near(const std::optional<PciAddress>& address) const {
  const PciDevice* device = address ? find(*address) : nullptr;
  return device != nullptr && !device->near.empty() ? device->near : cpus();
}

}  // namespace gpusup
