#include "worker/probe.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "worker/opencl.hpp"
#include "worker/platform.hpp"

namespace gpusup::worker {
namespace {

using nlohmann::json;

// OpenCL has no query for a driver's file. But every platform starts with a pointer to its driver's table of
// functions, in which clGetPlatformInfo comes second, and that function lies in the file.
std::string library_of(const cl::Platform& platform) {
  void* const* functions = *reinterpret_cast<void* const* const*>(platform());
  return driver_holding(functions[1]);
}

json to_json(const DeviceFacts& facts) {
  json device{{"name", facts.name},
              {"vendor", facts.vendor},
              {"type", name_of(facts.type)},
              {"integrated", facts.integrated},
              {"driver", facts.driver},
              {"opencl", facts.opencl},
              {"max_work_group", facts.limits.max_work_group},
              {"max_work_items", facts.limits.max_work_items},
              {"compute_units", facts.limits.compute_units},
              {"memory", facts.limits.memory},
              {"local_memory", facts.limits.local_memory},
              {"max_alloc", facts.limits.max_alloc}};
  if (facts.pci) device["pci"] = facts.pci->domain ? facts.pci->full() : facts.pci->brief();
  if (facts.uuid) device["uuid"] = *facts.uuid;
  return device;
}

}  // namespace

void probe() {
  json all = json::array();
  for (const cl::Platform& platform : platforms()) {
    json devices = json::array();
    for (const cl::Device& device : devices_of(platform)) devices.push_back(to_json(facts_of(device)));
    std::string suffix;
    platform.getInfo(CL_PLATFORM_ICD_SUFFIX_KHR, &suffix);
    all.push_back({{"name", printable(platform.getInfo<CL_PLATFORM_NAME>())},
                   {"vendor", printable(vendor_name(platform.getInfo<CL_PLATFORM_VENDOR>()))},
                   {"suffix", printable(suffix)},
                   {"library", library_of(platform)},
                   {"devices", devices}});
  }
  // Drivers print too, and do not always end their line.
  fmt::print("\n{}\n", json{{"platforms", all}}.dump());
}

}  // namespace gpusup::worker
