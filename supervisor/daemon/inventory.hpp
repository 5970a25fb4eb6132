#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "model/config.hpp"
#include "model/launch.hpp"

namespace gpusup::daemon {

/// This rig's CPUs and cards, including cards that have been lost since gpusup started.
class Inventory {
 public:
  Inventory(std::filesystem::path state_folder, Topology topology, std::vector<KnownCard> known)
      : state_folder_(std::move(state_folder)), topology_(std::move(topology)), known_(std::move(known)) {}

  [[nodiscard]] bool differs_from(const std::vector<Platform>& platforms) const { return platforms != platforms_; }
  void update(std::vector<Platform> platforms);
  /// Reads this machine's CPUs again; keeps the old ones if that fails.
  void reload_topology();
  /// Stops expecting lost cards that answer to `what`. True if there were any.
  bool give_up(const std::string& what);

  std::vector<Launch> plan(const Config& config, std::map<std::string, CpuSet> running_on,
                           Diagnostics& diagnostics) const;

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<KnownCard>& known() const { return known_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const Words& notes() const { return notes_; }

 private:
  std::filesystem::path state_folder_;
  Topology topology_;
  std::vector<KnownCard> known_;
  std::optional<std::vector<Platform>> platforms_;
  std::vector<Device> devices_;
  Words notes_;
};

/// Directories of workers that the plan no longer has.
Words unowned_directories(const std::filesystem::path& state_folder, const std::vector<Launch>& launches);

}  // namespace gpusup::daemon
