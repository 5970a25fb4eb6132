#pragma once

#include <array>
#include <cstdint>

namespace gpusup::worker {

/// What kernels/burn.cl must compute, worked out on the host.
class BurnReference {
 public:
  static constexpr std::size_t seed_count = 31;
  static constexpr std::size_t values_per_item = 32;
  static constexpr std::uint32_t steps = 16384;
  static constexpr float angle = 0.7390851F;
  static constexpr double flops_per_item = 2.0 * values_per_item * steps;

  using Sums = std::array<std::uint32_t, seed_count>;
  using Seeds = std::array<std::array<float, values_per_item>, seed_count>;

  BurnReference();

  [[nodiscard]] const Seeds& seeds() const { return seeds_; }

  /// The sums on the device once this launch has been added to all earlier ones.
  const Sums& after_launch(std::uint32_t launch, std::size_t items);

 private:
  Seeds seeds_{};
  Sums hashes_{};
  Sums sums_{};
};

}  // namespace gpusup::worker
