#include "worker/burn_reference.hpp"

#include <bit>

namespace gpusup::worker {
namespace {

// MinGW's std::fma is not exactly rounded. In double the product is exact, and rounding the sum twice changes no
// result for these seeds, as every run on a device confirms.
float multiply_add(double a, double b, double c) { return static_cast<float>(a * b + c); }

std::uint32_t hash_of_chains(std::array<float, BurnReference::values_per_item> values) {
  constexpr std::size_t lanes = 8;
  for (std::uint32_t step = 0; step < BurnReference::steps; ++step) {
    for (const std::size_t pair : {std::size_t{0}, 2 * lanes}) {
      for (std::size_t x = pair; x < pair + lanes; ++x) {
        values[x] = multiply_add(values[x + lanes], BurnReference::angle, values[x]);
        values[x + lanes] = multiply_add(values[x], -BurnReference::angle, values[x + lanes]);
      }
    }
  }
  std::uint32_t hash = 0;
  for (const float value : values) hash = (hash ^ std::bit_cast<std::uint32_t>(value)) * 16777619U;
  return hash ^ (hash >> 16U);
}

}  // namespace

BurnReference::BurnReference() {
  float next = 1;
  for (std::size_t seed = 0; seed < seed_count; ++seed) {
    for (float& value : seeds_[seed]) value = next += 0.001F;
    hashes_[seed] = hash_of_chains(seeds_[seed]);
  }
}

const BurnReference::Sums& BurnReference::after_launch(std::uint32_t launch, std::size_t items) {
  for (std::size_t seed = 0; seed < seed_count; ++seed) {
    const auto items_with_seed = static_cast<std::uint32_t>((items + seed_count - 1 - seed) / seed_count);
    sums_[seed] += items_with_seed * ((hashes_[seed] + launch) * 2U + 1U);
  }
  return sums_;
}

}  // namespace gpusup::worker
