#pragma once

#include <cstddef>
#include <optional>

namespace gpusup::worker {

struct BurnOptions {
  std::optional<std::size_t> device;      ///< Among all devices. By default the first GPU, else the first device.
  std::optional<std::size_t> work_group;  ///< Passed to the driver as given.
  unsigned unroll = 64;
  std::optional<double> seconds;
};

/// Loads a device until interrupted, and prints its rate about once a second. Throws on a wrong result.
void burn(const BurnOptions& options);

}  // namespace gpusup::worker
