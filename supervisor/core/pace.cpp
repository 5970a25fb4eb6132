#include "core/pace.hpp"

#include <algorithm>
#include <utility>

namespace gpusup::core {
namespace {

constexpr double absurd_factor = 100;
constexpr std::size_t readings_to_establish = 3, samples_for_usual = 5, gaps_for_interval = 10;

template <typename T>
void push_bounded(std::deque<T>& items, T item, std::size_t limit) {
  items.push_back(item);
  if (items.size() > limit) items.pop_front();
}

double median(const std::deque<double>& values) {
  std::vector<double> sorted(values.begin(), values.end());
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  return *middle;
}

}  // namespace

bool Pace::add(const Reading& reading, Time now, const Watchdog& watchdog) {
  if (reading.work != work_) {
    work_ = reading.work;
    relearn();
  }
  // A level that is there from the first reading after a restart is new work, not a crashed driver.
  if (std::exchange(restarted_while_absurd_, false) && is_absurd(reading.rate)) relearn();
  const bool absurd = is_absurd(reading.rate);
  rate_.reset();
  if (!absurd) {
    rate_ = reading.rate;
    rate_at_ = now;
    push_bounded(history_, reading.rate, 60);
  }
  refused_ = absurd || reading.rate == 0 ? std::optional(reading.rate) : std::nullopt;
  if (refused_) return false;

  // Lines that arrive together say nothing about the interval.
  if (progress_at_ && now - *progress_at_ >= 5ms) {
    push_bounded(gaps_, now - *progress_at_, gaps_for_interval);
    longest_gap_ = std::max(longest_gap_, gaps_.back());
  }
  progress_at_ = now;
  push_bounded(latest_, reading.rate, readings_to_establish);
  track_level(reading.rate, now, watchdog);
  return true;
}

// A rate that is still climbing through a warm-up is not established.
bool Pace::is_absurd(double rate) const {
  if (latest_.size() < readings_to_establish) return false;
  const auto [lowest, highest] = std::ranges::minmax(latest_);
  const bool steady = highest <= 3 * lowest;
  const double established = std::max(median(latest_), usual_.size() >= samples_for_usual ? median(usual_) : 0);
  return rate >= absurd_factor * established && (steady || usual_.size() > samples_for_usual);
}

void Pace::track_level(double rate, Time now, const Watchdog& watchdog) {
  const bool low = usual_.size() >= samples_for_usual && rate < watchdog.slow * median(usual_);
  if (low != (low_readings_ > 0) || level_since_ == never) level_since_ = now;
  low_readings_ = low ? std::min(low_readings_ + 1, 1000) : 0;
  if (low) return;
  if (now - level_since_ >= watchdog.slow_for) restarted_for_collapse_ = false;
  if (former_rate_ && rate >= 0.8 * *former_rate_) former_rate_.reset();
  // Spaced out, so that the usual rate does not follow a fast reporter down.
  if (usual_.size() < samples_for_usual || now - sampled_at_ >= watchdog.slow_for / 4) {
    push_bounded(usual_, rate, 31);
    sampled_at_ = now;
  }
}

void Pace::start_run(Time now) {
  started_ = now;
  restarted_while_absurd_ = refused_ > 0;
  rate_.reset();
  refused_.reset();
  progress_at_.reset();
  low_readings_ = 0;
  level_since_ = never;
}

void Pace::relearn() {
  latest_.clear();
  usual_.clear();
  former_rate_.reset();
  low_readings_ = 0;
  restarted_for_collapse_ = false;
}

std::optional<double> Pace::rate(Time now) const {
  const Duration fresh_for = gaps_.empty() ? std::max<Duration>(30s, 3 * (rate_at_ - started_))
                                           : std::max<Duration>(5s, 3 * std::ranges::max(gaps_));
  return now - rate_at_ <= fresh_for ? rate_ : std::nullopt;
}

bool Pace::knows_interval() const { return gaps_.size() >= gaps_for_interval; }

std::optional<Pace::Collapse> Pace::collapse() const {
  if (low_readings_ < 3) return std::nullopt;
  return Collapse{latest_.back(), median(usual_), level_since_, restarted_for_collapse_};
}

void Pace::accept_collapse() {
  const double former = median(usual_);
  relearn();
  former_rate_ = former;
}

}  // namespace gpusup::core
