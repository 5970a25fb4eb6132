#include "core/lifecycle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/hunt.hpp"
#include "core/probing.hpp"
#include "core/recovery.hpp"
#include "core/stopping.hpp"
#include "core/watchdog.hpp"

namespace gpusup::core {
namespace {

using enum WorkerState;

// What keeps a worker from running at all, whether or not it is running now.
std::optional<Hold> ban_on(const State& state, const Worker& worker, Time now) {
  if (state.shutting_down) return Hold{stopped, "gpusup is shutting down"};
  if (worker.retired) return Hold{stopped, "it is no longer in the config"};
  const auto memory = state.memory.find(worker.key);
  if (const auto until = memory == state.memory.end() ? std::nullopt : memory->second.stopped_until; until > now) {
    return Hold{
        stopped,
        fmt::format("it was stopped by hand{}; `gpusup start {}` starts it",
                    until == never ? "" : ", for another " + format_duration(*until - now), worker.launch->name.id()),
        *until};
  }
  const Card* card = state.card_of(worker);
  if (card != nullptr && card->too_hot) return Hold{waiting, "its card is cooling: it " + *card->too_hot};
  // A driver update hides cards from new processes while running ones carry on, so a run is left to its watchdog.
  if (!worker.launch->name.device.present && !worker.run) return hold_for_lost_card(worker);
  return std::nullopt;
}

std::optional<Hold> hold_for_predecessors(const State& state, const Worker& worker) {
  if (!state.leftovers || !state.leftovers->stopping.empty()) {
    return Hold{waiting, "the workers of an earlier gpusup must be gone first"};
  }
  if (state.leftovers->stuck.contains(worker.key)) {
    return Hold{stuck,
                "its process from an earlier gpusup will not end even when killed. Only a reboot is likely to help"};
  }
  const Launch& launch = *worker.launch;
  for (const auto& [id, other] : state.runs) {
    if (other == &worker) return Hold{waiting, "its trial must end first"};
    if (!other->run || !other->run->stopping_because) continue;
    const bool makes_room =
        other->retired && !other->run->stuck && other->launch->name.device.id == launch.name.device.id;
    if (makes_room || other->run->workdir == launch.workdir)
      return Hold{waiting, other->launch->name.id() + " must end first"};
  }
  return std::nullopt;
}

void start(Turn& turn, Worker& worker) {
  const Settings& settings = turn.tune_of(worker).effective;
  if (!same_settings(std::exchange(worker.last_settings, settings), settings)) {
    worker.failures_in_a_row = 0;
    worker.pace.relearn();
  }
  worker.blocked = false;
  worker.pace.start_run(turn.now);
  worker.run = Run{
      {.id = ++turn.state.last_run, .started = turn.now}, worker.launch->signature, worker.launch->workdir, settings};
  turn.state.runs[worker.run->id] = &worker;
  turn.effects.emplace_back(effect::Spawn{worker.run->id, worker.launch, settings, turn.now});
  if (std::exchange(worker.launched_before, true)) {
    ++worker.restarts;
    ++turn.state.memory[worker.key].restarts;
    turn.save_memory(worker);
  }
}

std::optional<std::string> reason_to_stop(Turn& turn, const Worker& worker) {
  if (auto ban = ban_on(turn.state, worker, turn.now)) return std::move(ban->reason);
  if (worker.run->signature != worker.launch->signature) return "its settings in the config have changed";
  if (!same_settings(worker.run->settings, turn.tune_of(worker).effective))
    return "it is to run with other tune settings";
  return std::nullopt;
}

void tend(Turn& turn, Worker& worker) {
  Run& run = *worker.run;
  if (run.first_progress) retry_rejected(turn, worker);
  if (auto reason = reason_to_stop(turn, worker)) return begin_stop(turn, worker, run, std::move(*reason));
  if (auto verdict = watch(turn, worker)) {
    if (verdict->failure.kind == FailureKind::stalled && !run.last_line.empty())
      verdict->failure.evidence += "; last output: " + run.last_line;
    recover(turn, worker, *verdict);
    return begin_stop(turn, worker, run, verdict->failure.text());
  }
  if (worker.launch->name.device.present) hunt(turn, worker);
}

}  // namespace

Hold hold_for_lost_card(const Worker& worker) {
  return {missing,
          fmt::format("its card is gone. It starts again when the card returns; `gpusup forget {}` gives the card up",
                      worker.launch->name.device.label)};
}

std::optional<Hold> hold_on(const State& state, const Worker& worker, Time now) {
  if (auto ban = ban_on(state, worker, now)) return ban;
  if (const auto memory = state.memory.find(worker.key);
      memory != state.memory.end() && memory->second.done_as == fingerprint(worker.launch->signature)) {
    return Hold{done,
                fmt::format("it has finished its work; `gpusup start {}` runs it again", worker.launch->name.id())};
  }
  if (now < worker.not_before) {
    const std::string next = fmt::format("Next try in {}", format_duration(worker.not_before - now));
    if (!worker.blocked)
      return Hold{backoff, fmt::format("{}. {}", worker.last_failure->text(), next), worker.not_before};
    return Hold{blocked,
                fmt::format("{} at every start, and no tune setting is left to drop. Check its `command`, `args` and "
                            "card, then run `gpusup reload`. {}",
                            worker.last_failure->text(), next),
                worker.not_before};
  }
  return hold_for_predecessors(state, worker);
}

void reconcile(Turn& turn, Worker& worker) {
  if (worker.run && !worker.run->stopping_because) tend(turn, worker);
  if (!worker.run || worker.run->stopping_because) abandon_hunt(turn, worker);
  if (worker.trial) escalate(turn, worker, *worker.trial);
  if (worker.run) return escalate(turn, worker, *worker.run);

  if (const auto hold = hold_on(turn.state, worker, turn.now)) {
    worker.awaited_probe.reset();
    turn.due(hold->until);
  } else if (await_probe(turn, worker)) {
    start(turn, worker);
  }
}

void end_run(Turn& turn, Worker& worker, const event::Ended& ended) {
  Run& run = *worker.run;
  run.ended = true;
  if (run.stopping_because) {
    turn.note(Note::Level::info, "stopped", worker.launch->name,
              fmt::format("has stopped ({}): {}", ended.exit.description, *run.stopping_because));
    return;
  }
  if (const auto verdict = judge_ending(run, *worker.launch->job, ended.exit, turn.now)) {
    recover(turn, worker, *verdict);
  } else {
    make_progress(turn, worker);
    prove_settings(turn, worker);
    turn.state.memory[worker.key].done_as = fingerprint(run.signature);
    turn.save_memory(worker);
    turn.note(Note::Level::info, "done", worker.launch->name,
              fmt::format("has finished its work ({})", ended.exit.description));
  }
  begin_stop(turn, worker, run, "it has ended, and the processes that it started must end too");
}

}  // namespace gpusup::core
