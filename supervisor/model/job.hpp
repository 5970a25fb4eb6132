#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/failure.hpp"
#include "model/template.hpp"
#include "model/topology.hpp"
#include "model/tuning.hpp"
#include "model/unit.hpp"

namespace gpusup {

/// Every list that is not empty must hold, and any one entry of a list is enough.
struct Selector {
  std::vector<PciAddress> pci;
  Words uuid, id, name, vendor, type;
  Origin origin;
};

using Environment = std::map<std::string, Template>;

struct DeviceRule {
  Selector match;
  std::optional<bool> enabled;
  std::optional<int> instances;
  std::optional<Templates> args;
  std::optional<Template> workdir;
  std::optional<CpuSet> cpus;
  Environment env;
  Settings tune;
};

struct Throughput {
  Pattern pattern;
  Unit unit;
  Origin origin;
  std::optional<std::size_t> rate_group, unit_group, work_group;
};

struct ErrorRule {
  Pattern pattern;
  FailureKind kind;
};

/// A limit that is absent is learned from the worker; `off` never fires.
struct Watchdog {
  static constexpr Duration off = 24h * 365 * 100;

  std::optional<Duration> start, stall, error;
  Duration proven = 60s;
  int errors = 10;
  double slow = 0.3;
  Duration slow_for = 5min;
};

enum class StopSignal { interrupt, terminate, hangup, quit, user1, user2, kill };

struct Stop {
  StopSignal signal = StopSignal::interrupt;
  Duration timeout = 30s;
  bool whole_group = true;  ///< Otherwise only the program is signalled, and passes it on.

  bool operator==(const Stop&) const = default;
};

enum class Priority { inherit, idle, low, normal, high };

struct CpuRequest {
  bool pin = true;
  bool whole_core = false;
  int cores = 1;
  std::optional<CpuSet> cpus;
  Origin origin;
};

struct Trial {
  Templates args;
  Duration timeout = 60s;
  std::optional<Pattern> answer;
};

/// A job with its profile and the matching `rigs` entries applied.
struct Job {
  std::string name;
  Origin origin;
  bool enabled = true;

  Templates command, device_args, args;
  std::string program;  ///< The file that `command` names.
  Environment env;
  std::optional<Template> workdir;
  Words locks;
  bool use_pty = true;

  Selector devices;
  bool cpu_if_no_gpu = false;  ///< Only the built-in default does this.
  bool share = false;
  bool isolate = true;
  int instances = 1;
  std::vector<DeviceRule> per_device;
  CpuRequest cpu;
  Priority priority = Priority::inherit;

  TuneRules rules;
  Settings tune;  ///< Every layer, weakest first.
  std::optional<Trial> trial;

  std::optional<Throughput> throughput;
  std::vector<ErrorRule> errors;
  std::vector<Pattern> harmless;
  std::optional<Pattern> device_line, proven_line, done_line;
  std::vector<std::int64_t> done_codes;

  Watchdog watchdog;
  Stop stop;
  Duration shortest_backoff = 500ms, longest_backoff = 60s;
};

}  // namespace gpusup
