#include "core/watchdog.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/ledger.hpp"
#include "core/recovery.hpp"

namespace gpusup::core {
namespace {

// Real workers compile for minutes, and some report only every twelve.
constexpr Duration unlearned_limit = 30min, shortest_stall = 15min, shortest_error = 2min;
// Programs print a driver's error and then try something else, but not for long.
constexpr Duration error_under_new_settings = 20s;
constexpr int most_patience = 16;
// For a job that reports no rate, this much time alive counts as progress.
constexpr Duration alive_for_progress = 10s;
constexpr Duration error_window = 10min;

Duration learned(const Worker& worker, Duration shortest, int gaps) {
  const Pace& pace = worker.pace;
  return std::max(pace.knows_interval() ? shortest : unlearned_limit, gaps * pace.longest_gap());
}

/// One of the watchdog's time limits.
struct Limit {
  std::string_view key;
  std::optional<Duration> configured;
  Duration otherwise;
};

// Gives the limit in words once it has been passed.
std::optional<std::string> passed(Turn& turn, Worker& worker, Time since, const Limit& limit) {
  const Duration length = limit.configured.value_or(limit.otherwise * worker.patience);
  if (length == Watchdog::off || !turn.due(since + length)) return std::nullopt;
  if (!limit.configured) {
    worker.patience = std::min(2 * worker.patience, most_patience);
    worker.impatient_at = turn.now;
  }
  return fmt::format("for {}; the limit is {} (watchdog.{}{})", format_duration(turn.now - since),
                     format_duration(length), limit.key, limit.configured ? "" : ", chosen by gpusup");
}

std::optional<Failure> check_errors(Turn& turn, Worker& worker) {
  const Run& run = *worker.run;
  const Job& job = *worker.launch->job;
  auto failure = run.error_since ? failure_in_output(run, ErrorLine::Strength::driver, turn.now) : std::nullopt;
  if (!failure || failure->kind == FailureKind::wrong_device) return failure;
  const Ledger& ledger = turn.tune_of(worker).ledger;
  const bool suspects_tune = repeats(failure->kind) && !ledger::is_proven(ledger, run.settings) &&
                             ledger::can_fall_back(ledger, *worker.launch, *failure);
  if (suspects_tune && run.errors.front().strength == ErrorLine::Strength::declared) return failure;
  if (job.watchdog.errors > 0 && std::ssize(run.error_spells) >= job.watchdog.errors) {
    failure->evidence += fmt::format(" [{} errors within {}; the limit is {} (watchdog.errors)]",
                                     run.error_spells.size(), format_duration(error_window), job.watchdog.errors);
    return failure;
  }
  // With no rate to clear it, an error could only be waited out; such a job is judged by how often they come.
  if (!job.throughput && !job.watchdog.error) return std::nullopt;
  const Duration usual = suspects_tune        ? error_under_new_settings
                         : run.first_progress ? learned(worker, shortest_error, 3)
                                              : unlearned_limit;
  const auto limit = passed(turn, worker, *run.error_since, {"error", job.watchdog.error, usual});
  if (!limit) return std::nullopt;
  failure->evidence += fmt::format(" [and then no progress {}]", *limit);
  return failure;
}

std::optional<Failure> check_progress(Turn& turn, Worker& worker) {
  const Run& run = *worker.run;
  const Job& job = *worker.launch->job;
  const auto limit =
      run.first_progress
          ? passed(turn, worker, run.last_progress, {"stall", job.watchdog.stall, learned(worker, shortest_stall, 4)})
          : passed(turn, worker, run.started, {"start", job.watchdog.start, unlearned_limit});
  if (!limit) return std::nullopt;
  std::string evidence =
      fmt::format("{} {}", run.first_progress ? "no progress" : "no line gave a rate by throughput.pattern", *limit);
  if (const auto rate = worker.pace.refused()) {
    evidence += fmt::format("; it reports {}{}", format_rate(*rate, job.throughput->unit.of_rate()),
                            *rate > 0 ? ", which is absurd" : "");
  }
  auto failure = failure_in_output(run, ErrorLine::Strength::driver, turn.now);
  if (!failure) return Failure{FailureKind::stalled, evidence, {}, turn.now};
  failure->evidence += " [" + evidence + "]";
  return failure;
}

std::optional<Failure> check_rate(Turn& turn, Worker& worker) {
  const Job& job = *worker.launch->job;
  const auto collapse = worker.pace.collapse();
  if (!collapse || !turn.due(collapse->since + job.watchdog.slow_for)) return std::nullopt;
  const std::string& unit = job.throughput->unit.of_rate();
  const std::string evidence = fmt::format(
      "{} for {}, against its usual {}; the limit is {:g} of that (watchdog.slow) for {} (watchdog.slow_for)",
      format_rate(collapse->rate, unit), format_duration(turn.now - collapse->since),
      format_rate(collapse->usual, unit), job.watchdog.slow, format_duration(job.watchdog.slow_for));
  if (collapse->survived_restart) {
    worker.pace.accept_collapse();
    turn.note(Note::Level::warning, "slow", worker.launch->name,
              "is still slow after a restart, and is left to run: " + evidence);
    return std::nullopt;
  }
  worker.pace.note_restart_for_collapse();
  return Failure{FailureKind::slow, evidence, {}, turn.now};
}

void count_staying_up(Turn& turn, Worker& worker) {
  Run& run = *worker.run;
  const Watchdog& watchdog = worker.launch->job->watchdog;
  if (!run.errors.empty() && !watchdog.error && turn.due(run.last_error + alive_for_progress)) {
    run.errors.clear();
    run.error_since.reset();
  }
  if (turn.due(run.started + alive_for_progress)) make_progress(turn, worker);
  if (run.first_progress && !run.proven) turn.due(std::max(*run.first_progress, run.last_sure_error) + watchdog.proven);
}

void note_error(Turn& turn, Worker& worker, const ErrorLine& error) {
  Run& run = *worker.run;
  keep_evidence(run, error);
  run.last_error = turn.now;
  if (error.strength == ErrorLine::Strength::usage) return;
  run.last_sure_error = turn.now;
  run.last_error_line = error.line;
  // One fault prints many lines, so errors count once between readings, or once in a while if there are none.
  const bool new_spell =
      !run.error_since || (!worker.launch->job->throughput && turn.now - run.error_spells.back() >= 1s);
  if (!run.error_since) run.error_since = turn.now;
  if (new_spell) run.error_spells.push_back(turn.now);
  while (run.error_spells.size() > 1 &&
         (turn.now - run.error_spells.front() > error_window || run.error_spells.size() > 1000)) {
    run.error_spells.pop_front();
  }
}

}  // namespace

void observe(Turn& turn, Worker& worker, const Observation& seen) {
  Run& run = *worker.run;
  run.said_done |= seen.says_done;
  run.device_confirmed |= seen.confirms_device;
  if (seen.error) note_error(turn, worker, *seen.error);
  if (seen.reading && worker.pace.add(*seen.reading, turn.now, worker.launch->job->watchdog)) {
    run.errors.clear();
    run.error_since.reset();
    make_progress(turn, worker);
  }
  if (seen.proves_settings) prove_settings(turn, worker);
}

std::optional<Verdict> watch(Turn& turn, Worker& worker) {
  if (!worker.run->pid) return std::nullopt;
  if (turn.now - worker.impatient_at > 24h) worker.patience = 1;
  const bool reports_rate = worker.launch->job->throughput.has_value();
  auto failure = check_errors(turn, worker);
  if (!failure && reports_rate) failure = check_progress(turn, worker);
  if (!failure && reports_rate) failure = check_rate(turn, worker);
  if (!failure && !reports_rate) count_staying_up(turn, worker);
  if (!failure) return std::nullopt;
  const bool tune_is_suspect = failure->kind != FailureKind::wrong_device;
  return Verdict{std::move(*failure), tune_is_suspect};
}

}  // namespace gpusup::core
