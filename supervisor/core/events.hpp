#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "model/config.hpp"
#include "model/observation.hpp"
#include "model/snapshot.hpp"

namespace gpusup::core {

/// Names one launch of one worker or trial. Events from a launch that is over are ignored.
using RunId = std::uint64_t;

namespace event {

/// What should run from now on.
struct Planned {
  std::shared_ptr<const Config> config;
  std::vector<Device> devices;
  std::vector<std::shared_ptr<const Launch>> launches;
  bool is_reload = false;
};

/// The probe that was asked for has ended. If it found a change, a Planned came first.
struct Probed {
  std::optional<std::string> error;
};

/// Workers of an earlier supervisor, by key. Nothing starts until this has come and none is still stopping.
struct Leftovers {
  std::set<std::string> stopping, stuck;
};

struct Started {
  RunId run;
  std::int64_t pid;
};

/// Sent for each line that means something, and for the last of each batch of lines.
struct Observed {
  RunId run;
  Observation seen;
  std::string line;  ///< Set only for the last of a batch.
};

/// The program itself has ended. Its descendants may live on until Gone.
struct Ended {
  RunId run;
  Exit exit;
};

struct Gone {
  RunId run;
};

struct Sensed {
  std::string device_id;
  Sensors sensors;
};

struct Commanded {
  /// `make_way` ends the run and lets the next begin, and changes nothing else.
  enum class Verb { start, stop, restart, forget, make_way };

  Verb verb;
  std::string what;
  std::optional<Duration> duration;
};

struct Tick {};
struct Shutdown {};

}  // namespace event

using Event = std::variant<event::Planned, event::Probed, event::Leftovers, event::Started, event::Observed,
                           event::Ended, event::Gone, event::Sensed, event::Commanded, event::Tick, event::Shutdown>;

namespace effect {

/// Always answered by Ended and then Gone, with Started before them unless it fails.
struct Spawn {
  RunId run;
  std::shared_ptr<const Launch> launch;
  Settings settings;
  Time at;
  bool is_trial = false;

  [[nodiscard]] std::vector<Argument> arguments() const {
    return (is_trial && launch->trial ? *launch->trial : launch->command).with(settings);
  }
};

/// The one stop signal of this run.
struct Signal {
  RunId run;
};

struct Kill {
  RunId run;
};

/// The run goes on under a newer plan: other CPUs, patterns or stop signal.
struct Update {
  RunId run;
  std::shared_ptr<const Launch> launch;
};

struct Probe {};

struct SaveLedger {
  std::string key;
  Ledger ledger;
};

struct SaveWorker {
  std::string key;
  WorkerMemory memory;
};

/// A Tick is needed at this time or earlier.
struct WakeAt {
  Time time;
};

/// Shutdown is complete.
struct Exit {};

}  // namespace effect

using Effect = std::variant<effect::Spawn, effect::Signal, effect::Kill, effect::Update, effect::Probe,
                            effect::SaveLedger, effect::SaveWorker, effect::WakeAt, effect::Exit, Note>;
using Effects = std::vector<Effect>;

}  // namespace gpusup::core
