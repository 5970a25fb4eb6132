#include "os/topology.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <memory>

#include "os/system.hpp"

namespace gpusup::os {
namespace {

CpuSet cpus_in(hwloc_const_cpuset_t set) {
  CpuSet cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu)) cpus.insert(cpu);
  return cpus;
}

// The kinds are ranked from the most frugal to the fastest, or not at all.
int speed_of(hwloc_topology_t machine, hwloc_obj_t thread) {
  const int kind = hwloc_cpukinds_get_by_cpuset(machine, thread->cpuset, 0);
  int rank = 0;
  if (kind >= 0) hwloc_cpukinds_get_info(machine, static_cast<unsigned>(kind), nullptr, &rank, nullptr, nullptr, 0);
  return std::max(rank, 0);
}

Topology read(hwloc_topology_t machine) {
  Topology topology;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t thread = nullptr; (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread)) != nullptr;) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != last_core) {
      hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_L2CACHE, thread);
      topology.cores.push_back(
          {.speed = speed_of(machine, thread), .l2 = hwloc_bitmap_first((cache != nullptr ? cache : thread)->cpuset)});
    }
    last_core = core;
    topology.cores.back().threads.push_back(static_cast<int>(thread->os_index));
  }
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(machine, device)) != nullptr;) {
    const auto& pci = device->attr->pcidev;
    topology.pci_devices.push_back(
        {{pci.domain, pci.bus, pci.dev, pci.func}, cpus_in(hwloc_get_non_io_ancestor_obj(machine, device)->cpuset)});
  }
  return topology;
}

}  // namespace

Result<Topology> load_topology(const std::optional<std::filesystem::path>& xml) {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) return Error{"hwloc could not start"};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(machine, hwloc_topology_destroy);
  for (const char* loads_a_driver : {"opencl", "gl", "cuda", "nvml", "rsmi", "levelzero"}) {
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, loads_a_driver);
  }
  hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (!xml && affinity_shows_every_usable_cpu())
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  if ((!xml || hwloc_topology_set_xml(machine, xml->string().c_str()) == 0) && hwloc_topology_load(machine) == 0) {
    Topology topology = read(machine);
    if (!topology.cores.empty()) return topology;
  }
  if (!xml)
    return Error{"hwloc could not read this machine's CPUs",
                 "Check that /sys is mounted, and that no HWLOC_ variable is set."};
  return Error{fmt::format("{} cannot be read as a topology", xml->string()),
               "Write one on the rig with `lstopo --of xml`; with hwloc 3, add `--export-xml-flags v2`."};
}

}  // namespace gpusup::os
