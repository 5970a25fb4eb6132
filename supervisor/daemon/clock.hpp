#pragma once

#include <chrono>
#include <utility>

#include "model/time.hpp"
#include "os/system.hpp"

namespace gpusup::daemon {

/// The core's time. It must be read at least once per `beat`; a much longer gap means that this process or the whole
/// machine was frozen, and does not count, so that workers are not blamed for the silence.
class Clock {
 public:
  static constexpr Duration beat = 2s;

  Time now() {
    const auto reading = std::chrono::steady_clock::now();
    const auto gap = reading - std::exchange(last_reading_, reading);
    if (gap < beat + 1s) elapsed_ += gap;
    return start_ + std::chrono::floor<Duration>(elapsed_);
  }

  /// What to add to its time for the wall clock's.
  Duration drift() { return os::wall_clock() - now(); }

 private:
  Time start_ = os::wall_clock();
  std::chrono::steady_clock::time_point last_reading_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::duration elapsed_{};
};

}  // namespace gpusup::daemon
