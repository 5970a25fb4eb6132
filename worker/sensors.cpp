#include "worker/sensors.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "worker/drm_users.hpp"
#include "worker/hwmon.hpp"
#include "worker/nvml.hpp"
#include "worker/platform.hpp"

namespace gpusup::worker {
namespace {

std::string setting(const char* variable, const char* usual) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : usual;
}

void print(const PciAddress& card, const Sensors& sensors) {
  nlohmann::json line{{"pci", card.full()}, {"users", sensors.users}};
  for (const auto& [name, field] : sensor_fields) {
    if (const auto& value = sensors.*field) line[name] = *value;
  }
  fmt::print("{}\n", line.dump());
}

[[noreturn]] void watch(const PciAddress& card, Duration interval) {
  Hwmon hwmon(std::filesystem::path(setting("GPUSUP_SYSFS", "/sys")) / "bus/pci/devices" / card.full());
  while (true) {
    std::optional<Sensors> sensors = hwmon.read();
    if (sensors) {
      sensors->users = drm_users(setting("GPUSUP_PROCFS", "/proc"), card);
    } else {
      sensors = read_nvml(setting("GPUSUP_NVML", usual_nvml), card);
    }
    print(card, sensors.value_or(Sensors{}));
    std::this_thread::sleep_for(interval);
  }
}

}  // namespace

void report_sensors(const std::vector<PciAddress>& cards, Duration interval) {
  std::vector<std::jthread> threads;
  threads.reserve(cards.size());
  for (const PciAddress& card : cards) threads.emplace_back([card, interval] { watch(card, interval); });
}

}  // namespace gpusup::worker
