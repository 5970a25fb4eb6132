#include "core/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ledger.hpp"

namespace gpusup::core {
namespace {

constexpr int launches_before_blocking = 3;
constexpr Duration first_block = 10min, longest_block = 1h;
constexpr Duration healthy_run = 2s, quiet_spell = 1min;

bool sibling_is_healthy(const State& state, const Worker& worker) {
  return std::ranges::any_of(state.workers, [&](const Worker& other) {
    return &other != &worker && other.ledger_key == worker.ledger_key && other.run && other.run->proven &&
           !other.run->stopping_because && other.run->last_progress > worker.run->started;
  });
}

bool calls_for_fallback(const State& state, const Worker& worker, const Ledger& ledger, FailureKind kind) {
  if (repeats(kind) && !ledger::is_proven(ledger, worker.run->settings)) return true;
  // One instance that keeps crashing beside a healthy twin has a fault of its own, such as a damaged checkpoint.
  return worker.failures_in_a_row >= 2 && (repeats(kind) || !sibling_is_healthy(state, worker));
}

bool try_fallback(Turn& turn, Worker& worker, const Failure& failure) {
  Tune& tune = turn.tune_of(worker);
  ++worker.failures_in_a_row;
  const bool was_excused = tune.ledger.excused;
  ledger::weigh_failure(tune.ledger, *worker.launch, failure);
  const Settings dropped = calls_for_fallback(turn.state, worker, tune.ledger, failure.kind)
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
                        !ledger::can_fall_back(turn.tune_of(worker).ledger, *worker.launch, failure);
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
  turn.state.probing.first_trusted = turn.state.probing.started + 1;
  const Device& device = worker.launch->name.device;
  turn.note(Note::Level::warning, "crash", worker.launch->name,
            fmt::format("{} after {} on {} (OpenCL device {}): {}", in_plain_words(failure.kind),
                        format_duration(turn.now - run.started), device.name, device.shared.index, failure.evidence));

  // Another instance has already led the card away from these settings.
  if (!same_settings(run.settings, turn.tune_of(worker).effective)) return;
  if (verdict.tune_is_suspect && device.present && try_fallback(turn, worker, failure)) return;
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
  if (turn.now - *run.first_progress >= worker.launch->job->watchdog.proven) prove_settings(turn, worker);

  if (tune.ledger.dropped.empty() || (!tune.tested_by.empty() && tune.tested_by != worker.key) ||
      !same_settings(run.settings, tune.effective)) {
    return;
  }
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
  if (!ledger.proven.empty() && same_settings(ledger.proven.back(), settings) && !ledger.was_excused) return;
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
