#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace gpusup {

struct Argument {
  std::string text;
  Origin origin;
  bool secret = false;

  [[nodiscard]] std::string shown() const { return secret ? "***" : text; }
};

/// A command line with a gap for the tune settings.
struct CommandLine {
  std::vector<Argument> before, after;

  [[nodiscard]] std::vector<Argument> with(const Settings& tune) const;
};

/// How a worker is named, in commands and in what is stored about it.
struct WorkerName {
  std::string job;
  Device device;
  int instance = 0;

  /// "primes/03:00.0/0", as users see it.
  [[nodiscard]] std::string id() const;
  /// Like the id, but it follows the card to another slot.
  [[nodiscard]] std::string key() const;
  /// Whether `what` is its job, its card, its id or the start of its id. Empty text means every worker.
  [[nodiscard]] bool answers_to(std::string_view what) const;
};

/// One worker as planned: all that is needed to start it, but for which tune settings are in force.
struct Launch {
  WorkerName name;
  std::shared_ptr<const Job> job;

  CommandLine command;
  std::optional<CommandLine> trial;  ///< `{workdir}` is the scratch folder here.
  Settings tune;                     ///< Every layer, weakest first.
  std::map<std::string, Argument> env, trial_env;
  Words hidden_env;        ///< Inherited variables that would change which devices the worker sees.
  std::string icd_folder;  ///< Where to list the one driver that the worker may load; empty if it may load all.
  std::string workdir, scratch;
  Words secrets;

  CpuSet cpus;
  std::string placement;  ///< Why these CPUs.

  /// Whether the worker finds its card by a number that another card's loss could change.
  bool needs_fresh_probe = false;
  /// Differs when a running worker must be restarted. Device numbers, CPUs and tune settings are not part of it.
  std::string signature;

  /// The text with this worker's secrets hidden, safe to print.
  [[nodiscard]] std::string redact(std::string_view text) const;
};

}  // namespace gpusup
