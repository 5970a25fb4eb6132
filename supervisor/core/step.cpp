#include "core/step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/cards.hpp"
#include "core/hunt.hpp"
#include "core/ledger.hpp"
#include "core/lifecycle.hpp"
#include "core/probing.hpp"
#include "core/recovery.hpp"
#include "core/stopping.hpp"
#include "core/watchdog.hpp"

namespace gpusup::core {
namespace {

void reconcile_all(Turn& turn) {
  check_silent_sensors(turn);
  // Runs come first, so that whoever is about to start sees who is making room.
  for (const bool running : {true, false}) {
    for (Worker& worker : turn.state.workers) {
      if (worker.run.has_value() == running) reconcile(turn, worker);
    }
  }
  turn.state.workers.remove_if([](const Worker& worker) { return worker.retired && !worker.run && !worker.trial; });
}

std::string unit_of(const Launch& launch) {
  return launch.job->throughput ? launch.job->throughput->unit.of_rate() : "";
}

void adopt(Turn& turn, Worker& worker, const std::shared_ptr<const Launch>& launch) {
  if (worker.launch && (worker.launch->signature != launch->signature || unit_of(*worker.launch) != unit_of(*launch))) {
    forgive(worker);
    worker.pace = {};
    worker.failures_in_a_row = 0;
    if (worker.run) worker.run->last_progress = turn.now;
  }
  if (worker.launch && worker.launch->tune != launch->tune) forgive(worker);
  const bool card_has_returned = worker.launch && !worker.launch->name.device.present && launch->name.device.present;
  if (card_has_returned && worker.run && launch->job->throughput && !(worker.pace.rate(turn.now) > 0)) {
    begin_stop(turn, worker, *worker.run, "it has shown no progress since its card was lost");
  }
  worker.launch = launch;
  worker.retired = false;
  worker.ledger_key = ledger::key_of(*launch);
  Tune& tune = turn.state.tunes[worker.ledger_key];
  tune.tested_by.clear();
  if (ledger::request(tune.ledger, launch->tune)) turn.save_ledger(worker);
  tune.effective = ledger::effective(tune.ledger, *launch);
  if (worker.run) turn.effects.emplace_back(effect::Update{worker.run->id, launch});
}

void handle(Turn& turn, const event::Planned& planned) {
  State& state = turn.state;
  state.config = planned.config;
  const bool fresh_chance = update_cards(turn, planned.devices) || planned.is_reload;
  // People reload after fitting a card or a driver.
  if (planned.is_reload) {
    state.probing.first_trusted = state.probing.started + 1;
    state.probing.awaited = true;
  }
  std::map<std::string, std::list<Worker>::iterator> by_key;
  for (auto it = state.workers.begin(); it != state.workers.end(); ++it) {
    it->retired = true;
    by_key[it->key] = it;
  }
  for (const auto& launch : planned.launches) {
    const std::string key = launch->name.key();
    if (by_key.contains(key)) {
      state.workers.splice(state.workers.end(), state.workers, by_key[key]);
    } else {
      state.workers.push_back({.key = key});
    }
    adopt(turn, state.workers.back(), launch);
    if (fresh_chance) forgive(state.workers.back());
  }
  reconcile_all(turn);
}

void obey(Turn& turn, Worker& worker, const event::Commanded& command) {
  using enum event::Commanded::Verb;
  if (command.verb == make_way) {
    if (worker.run) begin_stop(turn, worker, *worker.run, "it is being handed another work directory");
    turn.state.memory[worker.key].done_as.reset();
    return turn.save_memory(worker);
  }
  if (command.verb == restart || command.verb == forget) {
    Ledger& ledger = turn.tune_of(worker).ledger;
    ledger::pardon(ledger);
    if (command.verb == forget) ledger.proven.clear();
    abandon_hunt(turn, worker);
    turn.save_ledger(worker);
    worker.pace.relearn();
  }
  if (command.verb != stop) forgive(worker);
  if (command.verb == forget) return;
  if (command.verb != stop) turn.state.memory[worker.key].done_as.reset();
  turn.state.memory[worker.key].stopped_until =
      command.verb != stop ? std::nullopt : std::optional(command.duration ? turn.now + *command.duration : never);
  turn.save_memory(worker);
  if (command.verb == restart && worker.run) begin_stop(turn, worker, *worker.run, "a restart was asked for");
}

void handle(Turn& turn, const event::Commanded& command) {
  for (Worker& worker : turn.state.workers) {
    if (!worker.retired && worker.launch->name.answers_to(command.what)) obey(turn, worker, command);
  }
  reconcile_all(turn);
}

void handle(Turn& turn, const event::Probed& probed) {
  end_probe(turn, probed);
  reconcile_all(turn);
}

void handle(Turn& turn, const event::Leftovers& leftovers) {
  if (!leftovers.stopping.empty() && !turn.state.leftovers) {
    turn.note(
        Note::Level::warning, "leftovers", {},
        fmt::format("stopping {} that an earlier gpusup left running", counted(leftovers.stopping.size(), "worker")));
  }
  turn.state.leftovers = leftovers;
  reconcile_all(turn);
}

void handle(Turn& turn, const event::Sensed& sensed) { sense(turn, sensed); }

void handle(Turn& turn, const event::Tick& /*tick*/) { reconcile_all(turn); }

void handle(Turn& turn, const event::Shutdown& /*shutdown*/) {
  turn.state.shutting_down = true;
  reconcile_all(turn);
}

bool is_trial(const Worker& worker, RunId run) { return worker.trial && worker.trial->id == run; }

void handle(Turn& turn, Worker& worker, const event::Started& started) {
  Process& process = is_trial(worker, started.run) ? *worker.trial : *worker.run;
  process.pid = started.pid;
  process.started = turn.now;
  if (is_trial(worker, started.run)) return;
  const Settings& settings = worker.run->settings;
  turn.note(Note::Level::info, "started", worker.launch->name,
            fmt::format("started as pid {} on CPU {}{}", started.pid, format_cpus(worker.launch->cpus),
                        settings.empty() ? "" : " with " + quoted(settings)));
}

void handle(Turn& turn, Worker& worker, const event::Observed& observed) {
  if (is_trial(worker, observed.run)) return observe_trial(worker, observed.seen);
  if (worker.run->stopping_because) return;
  if (!observed.line.empty()) worker.run->last_line = observed.line;
  observe(turn, worker, observed.seen);
}

void handle(Turn& turn, Worker& worker, const event::Ended& ended) {
  is_trial(worker, ended.run) ? end_trial(turn, worker, ended.exit) : end_run(turn, worker, ended);
}

void handle(Turn& turn, Worker& worker, const event::Gone& gone) {
  turn.state.runs.erase(gone.run);
  if (is_trial(worker, gone.run)) return worker.trial.reset();
  // Others may have been waiting for its card or its folder.
  if (worker.retired || worker.run->workdir != worker.launch->workdir)
    turn.effects.emplace_back(effect::WakeAt{turn.now});
  worker.run.reset();
}

template <typename RunEvent>
  requires requires(RunEvent event) { event.run; }
void handle(Turn& turn, const RunEvent& event) {
  const auto found = turn.state.runs.find(event.run);
  if (found == turn.state.runs.end()) return;
  Worker& worker = *found->second;
  handle(turn, worker, event);
  reconcile(turn, worker);
}

bool only_the_stuck_remain(const State& state) {
  return std::ranges::all_of(state.runs, [](const auto& entry) {
    const auto& [id, worker] = entry;
    return is_trial(*worker, id) ? worker->trial->stuck : worker->run->stuck;
  });
}

}  // namespace

Effects step(State& state, const Event& event, Time now) {
  Turn turn{state, now};
  if (!state.began) state.began = now;
  std::visit([&](const auto& specific) { handle(turn, specific); }, event);
  schedule_probe(turn);
  if (state.shutting_down && only_the_stuck_remain(state)) turn.effects.emplace_back(effect::Exit{});
  return std::move(turn.effects);
}

}  // namespace gpusup::core
