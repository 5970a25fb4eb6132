#include "support/pure_rig.hpp"

#include <fmt/format.h>

#include "plan/catalogue.hpp"
#include "plan/fit.hpp"
#include "plan/plan.hpp"
#include "report/diagnostics.hpp"

namespace gpusup::testing {

std::string Loaded::messages() const { return report::diagnostics_text(diagnostics, {}); }

Loaded load_text(const std::string& yaml, Files others) {
  others["/rig/rig.yaml"] = yaml;
  const auto read = [&](const std::filesystem::path& file, std::size_t) -> Result<std::optional<std::string>> {
    const auto found = others.find(("/rig" / file).generic_string());
    return found == others.end() ? std::nullopt : std::optional(found->second);
  };
  const auto find = [](const std::filesystem::path& name) -> Result<std::string> {
    if (contains(name.string(), "absent")) return Error{"there is no program " + name.string()};
    return ("/usr/bin" / name).generic_string();
  };
  Loaded loaded;
  loaded.config =
      config::load({"rig.yaml"}, {read, find, "attic-1", "/opt/bin", "/rig", "/home/me", "/home/me/.config/gpusup"},
                   loaded.diagnostics);
  return loaded;
}

DeviceFacts card(unsigned bus, const std::string& vendor) {
  return {.name = fmt::format("{} card {}", vendor, bus),
          .vendor = vendor,
          .pci = PciAddress{0, bus, 0, 0},
          .uuid = vendor == "nvidia" ? parse_uuid(fmt::format("{:032x}", bus)) : std::nullopt,
          .driver = "1.0",
          .limits = {.max_work_group = vendor == "amd" ? 256 : 1024}};
}

Platform platform_of(const std::string& vendor, std::vector<DeviceFacts> devices) {
  return {vendor + " OpenCL", vendor, vendor, "/lib/" + vendor + ".so", std::move(devices)};
}

Topology plain_topology(int cores, int threads_per_core) {
  Topology topology;
  for (int core = 0; core < cores; ++core) {
    topology.cores.push_back({.l2 = core});
    for (int thread = 0; thread < threads_per_core; ++thread)
      topology.cores.back().threads.push_back(core + thread * cores);
  }
  return topology;
}

std::vector<Device> devices_of(const std::vector<Platform>& platforms) {
  return plan::catalogue(platforms, {}, {}).devices;
}

std::string Planned::arguments(std::size_t worker) const {
  const Launch& launch = launches.at(worker);
  Words words;
  for (const Argument& argument :
       launch.command.with(plan::fit(launch.tune, launch.job->rules, launch.name.device.limits).settings)) {
    words.push_back(argument.text);
  }
  return join({words.begin() + 1, words.end()});
}

Planned plan_text(const std::string& yaml, const std::vector<Device>& devices, Files others) {
  Planned planned{load_text(yaml, std::move(others))};
  if (planned.config)
    planned.launches =
        plan::make_plan(*planned.config, {devices, plain_topology(16, 2), "/state"}, planned.diagnostics);
  return planned;
}

std::string job_with(const std::string& keys) {
  return "jobs:\n  j:\n    command: [./prog]\n    " + replace_all(keys, "\n", "\n    ") + "\n";
}

}  // namespace gpusup::testing
