#include "worker/hwmon.hpp"

#include <fstream>
#include <utility>

namespace gpusup::worker {
namespace {

namespace fs = std::filesystem;

// At `crit` the driver itself steps in; work should stop a little before that.
constexpr double margin_below_critical = 5;

// The first of the files that can be read. Reads fail while a card resets, which means unknown, not zero.
std::optional<double> first_of(const fs::path& folder, std::initializer_list<std::string> names, double scale) {
  for (const auto& name : names) {
    if (double value = 0; std::ifstream(folder / name) >> value) return value * scale;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Sensors> Hwmon::read() {
  std::error_code ignored;
  const fs::directory_iterator entry(device_ / "hwmon", ignored);
  if (entry == fs::directory_iterator()) return std::nullopt;
  const fs::path& folder = entry->path();

  // xe has no first channel: its package temperature is the second.
  const std::string channel = fs::exists(folder / "temp1_input", ignored) ? "temp1" : "temp2";
  Sensors sensors{.temperature = first_of(folder, {channel + "_input"}, 1e-3),
                  .power = first_of(folder, {"power1_average", "power1_input"}, 1e-6),
                  .core_clock = first_of(folder, {"freq1_input"}, 1e-6),
                  .memory_clock = first_of(folder, {"freq2_input"}, 1e-6),
                  .load = first_of(device_, {"gpu_busy_percent"}, 1),
                  .fan = first_of(folder, {"pwm1"}, 100.0 / 255),
                  .memory_used = first_of(device_, {"mem_info_vram_used"}, 1)};
  if (const auto critical = first_of(folder, {channel + "_crit"}, 1e-3)) {
    sensors.temperature_limit = *critical - margin_below_critical;
  }
  if (!sensors.power) sensors.power = power_from_energy(first_of(folder, {"energy1_input", "energy2_input"}, 1e-6));
  return sensors;
}

std::optional<double> Hwmon::power_from_energy(std::optional<double> joules) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(last_read_, now);
  const auto before = std::exchange(last_joules_, joules);
  if (!joules || !before || *joules < *before) return std::nullopt;
  return (*joules - *before) / elapsed.count();
}

}  // namespace gpusup::worker
