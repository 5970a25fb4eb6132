#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace gpusup::core {

/// What a worker's readings say: its rate now, its usual rate, and how often it reports. It outlives restarts.
class Pace {
 public:
  /// True if the reading is progress, which a zero or an absurd one is not.
  bool add(const Reading& reading, Time now, const Watchdog& watchdog);

  void start_run(Time now);
  /// Forgets the usual rate, because the work or the settings have changed.
  void relearn();

  /// Nothing when the last reading is stale.
  [[nodiscard]] std::optional<double> rate(Time now) const;
  [[nodiscard]] const std::deque<double>& history() const { return history_; }
  /// The latest reading, if it was no progress.
  [[nodiscard]] std::optional<double> refused() const { return refused_; }

  [[nodiscard]] Duration longest_gap() const { return longest_gap_; }
  [[nodiscard]] bool knows_interval() const;

  struct Collapse {
    double rate, usual;
    Time since;
    bool survived_restart;
  };
  /// Set once several readings in a row have been far below the usual rate.
  [[nodiscard]] std::optional<Collapse> collapse() const;
  void note_restart_for_collapse() { restarted_for_collapse_ = true; }
  void accept_collapse();
  /// The usual rate from before a collapse that was accepted, until the worker gets back to it.
  [[nodiscard]] std::optional<double> former_rate() const { return former_rate_; }

 private:
  [[nodiscard]] bool is_absurd(double rate) const;
  void track_level(double rate, Time now, const Watchdog& watchdog);

  std::optional<double> rate_, refused_, former_rate_;
  Time started_, rate_at_, sampled_at_, level_since_;
  std::optional<Time> progress_at_;
  std::string work_;
  std::deque<double> latest_, usual_, history_;
  std::deque<Duration> gaps_;
  Duration longest_gap_{};
  int low_readings_ = 0;
  bool restarted_for_collapse_ = false, restarted_while_absurd_ = false;
};

}  // namespace gpusup::core
