#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/events.hpp"
#include "core/pace.hpp"

namespace gpusup::core {

/// The part of a launch's life that workers and trials have in common.
struct Process {
  RunId id = 0;
  std::optional<std::int64_t> pid;
  Time started;
  bool ended = false;  ///< The program is gone, but not yet all of its descendants.
  std::optional<std::string> stopping_because;
  Time deadline = never;  ///< While stopping: when to kill it, and after that when to call it stuck.
  bool killed = false, stuck = false;
  std::vector<ErrorLine> errors;  ///< Those since the last progress.
};

struct Run : Process {
  std::string signature, workdir;
  Settings settings;
  std::string last_line;
  std::optional<Time> first_progress;
  Time last_progress;
  std::optional<Time> error_since;  ///< The first error since the last progress that is more than a guess.
  Time last_error, last_sure_error;
  std::string last_error_line;
  std::deque<Time> error_spells;
  bool proven = false, said_done = false, device_confirmed = false;
  int sightings_elsewhere = 0;
};

/// The search, by trials, for the settings at fault among several that were dropped together.
struct Hunt {
  Settings untried, innocent;
  bool has_baseline = false, found_culprit = false;
  std::optional<std::string> expected_answer, answer;
};

struct Worker {
  std::shared_ptr<const Launch> launch;
  std::string key, ledger_key;
  bool retired = false;  ///< No longer planned; kept until its run is gone.
  std::optional<Run> run;
  std::optional<Process> trial;
  std::optional<Hunt> hunt;

  Settings last_settings;
  Pace pace;
  int patience = 1;  ///< Multiplies learned limits, so that a worker that is merely slow gets through in the end.
  Time impatient_at;

  bool launched_before = false;
  int restarts = 0;
  std::optional<Failure> last_failure;
  Time not_before;
  bool blocked = false;
  std::optional<std::uint64_t> awaited_probe;

  int failures_in_a_row = 0;  ///< Under the present settings; only progress under proven ones ends the row.
  int hopeless_launches = 0;
  Duration next_backoff{}, next_block{};
};

/// A ledger, shared by a job's instances on one card.
struct Tune {
  Ledger ledger;
  Settings effective;
  std::string tested_by;  ///< The worker whose failure led to the fallback, and whose progress settles it.

  [[nodiscard]] bool is_tested_by(const Worker& worker) const { return tested_by.empty() || tested_by == worker.key; }
};

struct Card {
  Device device;
  Sensors sensors;
  Time sensed, temperature_at;
  std::optional<std::string> too_hot;
};

struct Probing {
  std::uint64_t started = 0, succeeded = 0;  ///< Probes are numbered from 1.
  std::uint64_t first_trusted = 1;           ///< Earlier ones began before a failure.
  bool running = false, awaited = false;
  Time ended, succeeded_at;
  int failures = 0;
  std::optional<std::string> error;
};

struct State {
  explicit State(const Memory& remembered = {});

  std::shared_ptr<const Config> config = std::make_shared<Config>();
  std::list<Worker> workers;  ///< A list, so that `runs` can point into it.
  std::map<RunId, Worker*> runs;
  std::map<std::string, Tune> tunes;
  std::map<std::string, WorkerMemory> memory;
  std::vector<Card> cards;
  Probing probing;
  std::optional<event::Leftovers> leftovers;
  std::deque<Note> recent_notes;
  std::optional<Time> began;
  RunId last_run = 0;
  bool shutting_down = false;

  [[nodiscard]] const Card* card_of(const Worker& worker) const;
};

/// One step under way: the state that it changes, its time, and its effects so far.
struct Turn {
  State& state;
  Time now;
  Effects effects;

  /// True if the time has come. Otherwise asks to be woken for it.
  bool due(Time time);
  void note(Note::Level level, std::string kind, std::optional<WorkerName> subject, std::string message);

  Tune& tune_of(const Worker& worker) { return state.tunes.at(worker.ledger_key); }
  /// To be called after changing a worker's ledger.
  void save_ledger(const Worker& worker);
  void save_memory(const Worker& worker);
};

}  // namespace gpusup::core
