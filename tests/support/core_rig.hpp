#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/step.hpp"
#include "support/pure_rig.hpp"

namespace gpusup::testing {

/// The core with a pretend clock and pretend processes. Probes succeed, and processes start and obey their stop
/// signal, at once, unless told otherwise.
class CoreRig {
 public:
  struct Process {
    core::effect::Spawn spawn;
    int signals = 0, kills = 0;

    [[nodiscard]] std::string tune() const { return join(words_of(spawn.settings)); }
  };

  explicit CoreRig(const std::string& yaml, std::vector<DeviceFacts> cards = {card(1)}, const Memory& remembered = {});

  void send(const core::Event& event);
  void reload(const std::string& yaml);
  void set_present(std::size_t device, bool present);
  void command(core::event::Commanded::Verb verb, const std::string& what = "") {
    send(core::event::Commanded{verb, what});
  }
  void pass(Duration time);

  /// The live process of the nth worker, or its trial; null if there is none.
  [[nodiscard]] const Process* live(std::size_t worker = 0, bool trial = false) const;
  /// The live process's tune settings, or "not running".
  [[nodiscard]] std::string tune(std::size_t worker = 0) const;
  void print(const std::string& line, std::size_t worker = 0, bool trial = false);
  void exit(int code, std::size_t worker = 0, bool trial = false);
  void fail(const std::string& line, std::size_t worker = 0);
  /// Prints "speed N" at every interval for that long, whenever the worker is running.
  void work(Duration time, double rate = 100, Duration interval = 10s, std::size_t worker = 0);

  [[nodiscard]] WorkerStatus status(std::size_t worker = 0) const {
    return core::snapshot(state, now).workers.at(worker);
  }

  core::State state;
  Time now = Time(24h * 20000);
  std::map<core::RunId, Process> processes;
  Memory saved;
  std::vector<Note> notes;
  int launches = 0, probes = 0;
  bool obeys_signal = true, obeys_kill = true, answers_probes = true, exited = false;

 private:
  void plan(bool is_reload);
  void carry_out(const core::Effect& effect);
  void end(core::RunId run, const Exit& exit);

  std::string yaml_;
  std::vector<Device> devices_;
  std::deque<core::Event> queue_;
  Time wake_ = never;
};

}  // namespace gpusup::testing
