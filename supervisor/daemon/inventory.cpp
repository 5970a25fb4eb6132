#include "daemon/inventory.hpp"

#include <algorithm>

#include "daemon/slips.hpp"
#include "os/system.hpp"
#include "os/topology.hpp"
#include "plan/catalogue.hpp"
#include "plan/plan.hpp"
#include "store/workdirs.hpp"

namespace gpusup::daemon {

namespace fs = std::filesystem;

void Inventory::update(std::vector<Platform> platforms) {
  plan::Catalogue found =
      plan::catalogue(platforms, topology_, known_, os::variable("CUDA_VISIBLE_DEVICES").has_value());
  for (Device& device : devices_) {
    device.present = false;
    // A card in the same slot has replaced it.
    const auto succeeds = [&](const Device& other) { return other.id == device.id || other.label == device.label; };
    if (std::ranges::none_of(found.devices, succeeds)) found.devices.push_back(device);
  }
  std::ranges::stable_sort(found.devices, plan::listed_before);
  platforms_ = std::move(platforms);
  devices_ = std::move(found.devices);
  known_ = std::move(found.known);
  notes_ = std::move(found.notes);
}

void Inventory::reload_topology() {
  if (auto loaded = os::load_topology()) topology_ = std::move(*loaded);
}

bool Inventory::give_up(const std::string& what) {
  return std::erase_if(devices_, [&](const Device& device) { return !device.present && device.answers_to(what); }) > 0;
}

std::vector<Launch> Inventory::plan(const Config& config, std::map<std::string, CpuSet> running_on,
                                    Diagnostics& diagnostics) const {
  auto launches = plan::make_plan(config, {devices_, topology_, state_folder_, std::move(running_on)}, diagnostics);
  warn_about_likely_slips(launches, config, diagnostics);
  for (const auto& note : notes_) diagnostics.warn({}, note);
  return launches;
}

Words unowned_directories(const fs::path& state_folder, const std::vector<Launch>& launches) {
  std::set<std::string> owned;
  for (const Launch& launch : launches) owned.insert(launch.workdir);
  return store::unowned_directories(state_folder, owned);
}

}  // namespace gpusup::daemon
