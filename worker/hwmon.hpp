#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "model/snapshot.hpp"

namespace gpusup::worker {

/// The sensors that amdgpu, i915 and xe publish in a PCI device's sysfs folder.
class Hwmon {
 public:
  explicit Hwmon(std::filesystem::path device) : device_(std::move(device)) {}

  /// Nothing when the device has no hwmon folder.
  std::optional<Sensors> read();

 private:
  std::optional<double> power_from_energy(std::optional<double> joules);

  std::filesystem::path device_;
  std::optional<double> last_joules_;
  std::chrono::steady_clock::time_point last_read_;
};

}  // namespace gpusup::worker
