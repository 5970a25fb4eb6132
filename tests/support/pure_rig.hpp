#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/load.hpp"
#include "model/launch.hpp"

/// Configs, devices and plans that exist only in memory.
namespace gpusup::testing {

using Files = std::map<std::string, std::string>;

struct Loaded {
  std::optional<Config> config;
  Diagnostics diagnostics;

  /// As the user would see them.
  [[nodiscard]] std::string messages() const;
};

/// Loads /rig/rig.yaml on the host "attic-1", where every program exists unless its name has "absent" in it.
Loaded load_text(const std::string& yaml, Files others = {});

/// A card at 0000:<bus>:00.0. NVIDIA's have a UUID.
DeviceFacts card(unsigned bus, const std::string& vendor = "nvidia");
Platform platform_of(const std::string& vendor, std::vector<DeviceFacts> devices);
Topology plain_topology(int cores, int threads_per_core = 1);
std::vector<Device> devices_of(const std::vector<Platform>& platforms);

struct Planned : Loaded {
  std::vector<Launch> launches;

  /// The worker's arguments after the program, with spaces between.
  [[nodiscard]] std::string arguments(std::size_t worker = 0) const;
};

Planned plan_text(const std::string& yaml,
                  const std::vector<Device>& devices = devices_of({platform_of("nvidia", {card(1)})}),
                  Files others = {});

/// A config with one job, `j`, that has a command and these further keys.
std::string job_with(const std::string& keys);

}  // namespace gpusup::testing
