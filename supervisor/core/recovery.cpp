#include "core/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ledger.hpp"
#include "core/probing.hpp"

namespace gpusup::core {
namespace {

constexpr int launches_before_blocking = 3;
constexpr Duration first_block = 10min, longest_block = 1h;
constexpr Duration healthy_run = 2s, quiet_spell = 1min;

bool sibling_is_healthy(Turn& turn, const Worker& worker) {
  const Ledger& ledger = turn.tune_of(worker).ledger;
  return ledger::is_proven(ledger, worker.run->settings) &&
         std::ranges::any_of(turn.state.workers, [&](const Worker& other) {
           if (&other == &worker || other.ledger_key != worker.ledger_key || !other.run || other.failures_in_a_row > 0)
             return false;
           // When the tune has just returned, the twin is restarting with it and has had no chance to show progress.
           if (!other.run->first_progress || other.run->stopping_because) return ledger.was_excused;
           return !other.launch->job->throughput || other.pace.rate(turn.now) > 0;
         });
}

// One instance that fails beside a healthy twin has a fault of its own, such as a damaged checkpoint. An error that
// points at settings still gets one try without them.
bool is_own_fault(Turn& turn, const Worker& worker, FailureKind kind) {
  return (!repeats(kind) || turn.tune_of(worker).ledger.was_excused) && sibling_is_healthy(turn, worker);
}

bool calls_for_fallback(Turn& turn, const Worker& worker, FailureKind kind) {
  const bool at_once = repeats(kind) && !ledger::is_proven(turn.tune_of(worker).ledger, worker.run->settings);
  return (at_once || worker.failures_in_a_row >= 2) && !is_own_fault(turn, worker, kind);
}

// A trial may take its worker down with it, which says nothing of the worker's own settings and must not be repeated.
bool blames_trial(Turn& turn, Worker& worker) {
  if (!std::exchange(worker.hunt, std::nullopt)) return false;
  for (DroppedSetting& dropped : turn.tune_of(worker).ledger.dropped) dropped.alone |= dropped.rejected;
  turn.save_ledger(worker);
  return true;
}

bool try_fallback(Turn& turn, Worker& worker, const Failure& failure) {
  Tune& tune = turn.tune_of(worker);
  ++worker.failures_in_a_row;
  const bool was_excused = tune.ledger.excused;
  ledger::weigh_failure(tune.ledger, *worker.launch, failure);
  const Settings dropped = calls_for_fallback(turn, worker, failure.kind)
                               ? ledger::fall_back(tune.ledger, *worker.launch, failure)
                               : Settings{};
  if (!dropped.empty() || tune.ledger.excused != was_excused) turn.save_ledger(worker);
  if (dropped.empty()) return false;
  tune.tested_by = worker.key;
  turn.note(Note::Level::warning, "fallback", worker.launch->name,
            fmt::format("starts again without {}, because {}. It now has {}", quoted(dropped), failure.text(),
                        quoted(tune.effective)));
  return true;
}

bool try_blocking(Turn& turn, Worker& worker, const Failure& failure) {
  const bool hopeless = repeats(failure.kind) && !worker.run->first_progress &&
                        (!ledger::can_fall_back(turn.tune_of(worker).ledger, *worker.launch, failure) ||
                         is_own_fault(turn, worker, failure.kind));
  worker.hopeless_launches = hopeless ? worker.hopeless_launches + 1 : 0;
  if (worker.hopeless_launches < launches_before_blocking) return false;
  worker.next_block = std::clamp(2 * worker.next_block, first_block, longest_block);
  worker.not_before = turn.now + worker.next_block;
  worker.blocked = true;
  turn.note(Note::Level::error, "blocked", worker.launch->name,
            fmt::format("is blocked: {} at every start, with no tune setting left to drop. Next try in {}",
                        failure.text(), format_duration(worker.next_block)));
  return true;
}

}  // namespace

void recover(Turn& turn, Worker& worker, const Verdict& verdict) {
  const Run& run = *worker.run;
  const Job& job = *worker.launch->job;
  const Failure& failure = verdict.failure;
  const bool failed_lately = worker.last_failure && turn.now - worker.last_failure->at < quiet_spell;
  worker.last_failure = failure;
  worker.not_before = turn.now;
  distrust_probes(turn, worker, failure.kind);
  const Device& device = worker.launch->name.device;
  turn.note(Note::Level::warning, "crash", worker.launch->name,
            fmt::format("{} after {} on {} (OpenCL device {}): {}", in_plain_words(failure.kind),
                        format_duration(turn.now - run.started), device.name, device.shared.index, failure.evidence));

  // Another instance has already led the card away from these settings.
  if (!same_settings(run.settings, turn.tune_of(worker).effective)) return;
  if (!blames_trial(turn, worker) && verdict.tune_is_suspect && device.present && try_fallback(turn, worker, failure))
    return;
  if (try_blocking(turn, worker, failure)) return;

  if (run.first_progress && turn.now - run.started >= quiet_spell) worker.next_backoff = {};
  if (turn.now - run.started >= healthy_run && !failed_lately) return;
  worker.next_backoff = std::clamp(2 * worker.next_backoff, job.shortest_backoff, job.longest_backoff);
  worker.not_before = turn.now + worker.next_backoff;
}

void make_progress(Turn& turn, Worker& worker) {
  Run& run = *worker.run;
  Tune& tune = turn.tune_of(worker);
  run.last_progress = turn.now;
  if (!run.first_progress) {
    run.first_progress = turn.now;
    worker.hopeless_launches = 0;
    worker.next_block = {};
    if (ledger::is_proven(tune.ledger, run.settings)) worker.failures_in_a_row = 0;
  }
  if (turn.now - std::max(*run.first_progress, run.last_sure_error) >= worker.launch->job->watchdog.proven)
    prove_settings(turn, worker);

  // Any instance can show that the card works, but only the one that failed can show that the fallback cured it.
  const bool may_settle = tune.ledger.excused || tune.is_tested_by(worker);
  if (tune.ledger.dropped.empty() || !may_settle || !same_settings(run.settings, tune.effective)) return;
  const auto [rejected, restored] = ledger::settle(tune.ledger, turn.now);
  if (!rejected.empty()) {
    turn.note(Note::Level::warning, "rejected", worker.launch->name,
              fmt::format("works without {}, which stays out on this card", quoted(rejected)));
  } else if (!restored.empty()) {
    turn.note(
        Note::Level::info, "restored", worker.launch->name,
        fmt::format("works again. It had failed in the same way without {}, so its tune returns", quoted(restored)));
  } else {
    return;
  }
  turn.save_ledger(worker);
}

void prove_settings(Turn& turn, Worker& worker) {
  if (std::exchange(worker.run->proven, true)) return;
  worker.failures_in_a_row = 0;
  Ledger& ledger = turn.tune_of(worker).ledger;
  const Settings& settings = worker.run->settings;
  const bool clears_excuse = ledger.was_excused && ledger.dropped.empty() && turn.tune_of(worker).is_tested_by(worker);
  if (clears_excuse) ledger.was_excused = false;
  if (!ledger.proven.empty() && same_settings(ledger.proven.back(), settings) && !clears_excuse) return;
  if (!settings.empty() && !ledger::is_proven(ledger, settings)) {
    turn.note(Note::Level::info, "proven", worker.launch->name,
              fmt::format("has proven {} on this card", quoted(settings)));
  }
  ledger::prove(ledger, settings);
  turn.save_ledger(worker);
}

void retry_rejected(Turn& turn, Worker& worker) {
  Ledger& ledger = turn.tune_of(worker).ledger;
  const Settings due =
      ledger::dropped_where(ledger, [&](const DroppedSetting& dropped) { return turn.due(dropped.retry_at); });
  if (due.empty()) return;
  ledger::restore(ledger, due);
  turn.save_ledger(worker);
  turn.note(Note::Level::info, "restored", worker.launch->name,
            fmt::format("tries {} again, which used to work", quoted(due)));
}

void forgive(Worker& worker) {
  worker.blocked = false;
  worker.not_before = {};
  worker.hopeless_launches = 0;
  worker.next_backoff = worker.next_block = {};
}

}  // namespace gpusup::core
