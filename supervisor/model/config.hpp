#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace gpusup {

inline constexpr int most_workers = 1024;

struct Hook {
  Words on;  ///< Kinds of Note, and "before_start".
  Templates command;
  std::string program;
  Duration timeout = 30s;
  std::optional<Duration> every;  ///< The least time between two runs for one kind of event on one subject.
};

/// Degrees Celsius. What is absent comes from the card's own limit.
struct Heat {
  bool enabled = true;
  std::optional<double> stop, resume;
};

struct LogLimits {
  std::int64_t bytes = 4 << 20;
  int files = 3;
};

/// Everything that the user's files say for this rig.
struct Config {
  std::string rig;
  std::string path;      ///< Empty for the built-in default.
  Substitutions values;  ///< The placeholders that are the same for the whole rig.
  Words secrets;
  std::string home_dir;
  bool is_other_rig = false;  ///< Loaded only to be shown, so its local file is not at hand.
  std::vector<std::shared_ptr<const Job>> jobs;

  CpuSet reserve_cpus;
  Origin reserve_origin;
  int expect_devices = 0;
  Duration probe_every = 60s, probe_timeout = 20s, sensors_every = 2s;
  Heat heat;
  LogLimits logs;
  std::vector<Hook> hooks;

  /// A path as written in the config, made absolute: from the config's folder, or from home after `~/`.
  [[nodiscard]] std::string resolve(const std::string& written) const;
};

}  // namespace gpusup
