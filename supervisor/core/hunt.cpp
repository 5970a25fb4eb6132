#include "core/hunt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ledger.hpp"
#include "core/probing.hpp"
#include "core/stopping.hpp"
#include "core/verdict.hpp"
#include "plan/fit.hpp"

namespace gpusup::core {
namespace {

bool is_suspect(const DroppedSetting& dropped) { return dropped.rejected && !dropped.alone; }

void start_trial(Turn& turn, Worker& worker) {
  Hunt& hunt = *worker.hunt;
  Settings layers = worker.run->settings;
  layers.insert(layers.end(), hunt.innocent.begin(), hunt.innocent.end());
  if (hunt.has_baseline) layers.push_back(hunt.untried.front());
  hunt.answer.reset();
  worker.trial = Process{.id = ++turn.state.last_run, .started = turn.now};
  turn.state.runs[worker.trial->id] = &worker;
  const Launch& launch = *worker.launch;
  turn.effects.emplace_back(effect::Spawn{worker.trial->id, worker.launch,
                                          plan::fit(layers, launch.job->rules, launch.name.device.limits).settings,
                                          turn.now, true});
  turn.due(turn.now + launch.job->trial->timeout);
}

void conclude(Turn& turn, Worker& worker) {
  const Hunt hunt = *std::exchange(worker.hunt, std::nullopt);
  Ledger& ledger = turn.tune_of(worker).ledger;
  const Settings guilty = without(ledger::dropped_where(ledger, is_suspect), hunt.innocent);
  for (DroppedSetting& dropped : ledger.dropped) dropped.alone |= dropped.rejected;
  if (hunt.found_culprit && !hunt.innocent.empty()) {
    ledger::restore(ledger, hunt.innocent);
    turn.note(Note::Level::info, "restored", worker.launch->name,
              fmt::format("gets {} back: trials show that the fault is in {}", quoted(hunt.innocent), quoted(guilty)));
  }
  turn.save_ledger(worker);
}

}  // namespace

void hunt(Turn& turn, Worker& worker) {
  const auto& trial = worker.launch->job->trial;
  if (worker.trial) {
    if (trial && !turn.due(worker.trial->started + trial->timeout)) return;
    begin_stop(turn, worker, *worker.trial, "its time is up");
    return;
  }
  const Ledger& ledger = turn.tune_of(worker).ledger;
  if (!trial || !worker.run->first_progress || std::ranges::none_of(ledger.dropped, is_suspect)) return;
  if (!worker.hunt) {
    const auto hunts = [&](const Worker& other) { return other.hunt && other.ledger_key == worker.ledger_key; };
    if (std::ranges::any_of(turn.state.workers, hunts)) return;
    worker.hunt = Hunt{.untried = ledger::dropped_where(ledger, is_suspect)};
  }
  if (worker.hunt->untried.empty()) {
    conclude(turn, worker);
  } else if (await_probe(turn, worker)) {
    start_trial(turn, worker);
  }
}

void observe_trial(Worker& worker, const Observation& seen) {
  if (seen.error) keep_evidence(*worker.trial, *seen.error);
  if (seen.answer && worker.hunt) worker.hunt->answer = seen.answer;
}

void end_trial(Turn& turn, Worker& worker, const Exit& exit) {
  Process& trial = *worker.trial;
  const bool clean = exit.succeeded() && trial.errors.empty() && !trial.stopping_because;
  trial.ended = true;
  begin_stop(turn, worker, trial, "it has ended");
  if (!worker.hunt) return;
  Hunt& hunt = *worker.hunt;
  if (!std::exchange(hunt.has_baseline, true)) {
    hunt.expected_answer = hunt.answer;
    // A trial that fails under settings that work can tell nothing.
    if (!clean) hunt.untried.clear();
    return;
  }
  if (clean && hunt.answer == hunt.expected_answer) {
    hunt.innocent.push_back(hunt.untried.front());
  } else {
    hunt.found_culprit = true;
  }
  hunt.untried.erase(hunt.untried.begin());
}

void abandon_hunt(Turn& turn, Worker& worker) {
  worker.hunt.reset();
  if (worker.trial) begin_stop(turn, worker, *worker.trial, "its worker has stopped");
}

}  // namespace gpusup::core
