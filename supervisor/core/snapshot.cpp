#include <fmt/format.h>

#include <algorithm>

#include "core/cards.hpp"
#include "core/lifecycle.hpp"
#include "core/probing.hpp"
#include "core/step.hpp"
#include "plan/fit.hpp"

namespace gpusup::core {
namespace {

using enum WorkerState;

std::pair<WorkerState, std::optional<std::string>> state_of(const State& state, const Worker& worker, Time now) {
  if (!worker.run) {
    if (auto hold = hold_on(state, worker, now)) return {hold->state, std::move(hold->reason)};
    return {waiting, "gpusup is checking that its card still has the same number" +
                         (state.probing.error ? ", but " + *state.probing.error : "")};
  }
  const Run& run = *worker.run;
  if (run.stuck)
    return {stuck,
            "it will not end even when killed, which usually means that its card's driver has hung. Only a reboot is "
            "likely to help"};
  if (run.stopping_because) return {stopping, run.stopping_because};
  if (!worker.launch->name.device.present && !(worker.pace.rate(now) > 0))
    return {missing, hold_for_lost_card(worker).reason};
  if (!run.pid) return {starting, "its directory is being prepared, or a `before_start` hook is running"};
  if (run.first_progress || !worker.launch->job->throughput) return {running, std::nullopt};
  if (run.last_line.empty()) return {starting, "it has printed nothing yet"};
  return {starting, fmt::format("no line has given a rate by `throughput.pattern` ({}) yet. Its last line: {}",
                                worker.launch->job->throughput->origin.brief(), run.last_line)};
}

// Settings that were dropped together are explained together.
void explain_dropped(const Ledger& ledger, const Launch& launch, Time now, Words& warnings) {
  for (auto first = ledger.dropped.begin(); first != ledger.dropped.end();) {
    Settings settings;
    auto next = first;
    for (; next != ledger.dropped.end() && next->cause.at == first->cause.at; ++next) settings.push_back(next->setting);
    const Origin& origin = first->setting.origin;
    std::string outlook = fmt::format("Edit `tune`{}, or try again with `gpusup restart {}`",
                                      origin.file ? " at " + origin.brief() : "", launch.name.id());
    if (first->retry_at != never)
      outlook = "It used to work, so it gets another try in " + format_duration(first->retry_at - now);
    if (!first->rejected)
      outlook = ledger.excused ? "It fails the same way without, so the tune returns once the worker runs again"
                               : "gpusup is seeing whether that helps";
    warnings.push_back(fmt::format("gpusup dropped {} after {}. {}", quoted(settings), first->cause.text(), outlook));
    first = next;
  }
}

Words warnings_about(const Worker& worker, const Ledger& ledger, Time now) {
  const Launch& launch = *worker.launch;
  Words warnings;
  for (const auto& left : plan::fit(launch.tune, launch.job->rules, launch.name.device.limits).left_out) {
    warnings.push_back(fmt::format("{}, so this card runs without it", left.why.problem.message));
  }
  explain_dropped(ledger, launch, now, warnings);
  if (!worker.run || worker.run->stopping_because) return warnings;
  if (!launch.name.device.present && worker.pace.rate(now) > 0) {
    warnings.emplace_back("its driver no longer offers its card to new programs, so it could not be restarted");
  }
  if (!worker.run->last_error_line.empty() && now - worker.run->last_sure_error < 1h) {
    warnings.push_back(fmt::format("it reported an error {} ago, and carried on: {}",
                                   format_duration(now - worker.run->last_sure_error), worker.run->last_error_line));
  }
  if (!launch.job->throughput) return warnings;
  const std::string& unit = launch.job->throughput->unit.of_rate();
  if (const auto refused = worker.pace.refused(); refused > 0) {
    warnings.push_back(fmt::format("it reports {}, which is absurd and is not counted", format_rate(*refused, unit)));
  } else if (worker.run->first_progress && !(worker.pace.rate(now) > 0)) {
    warnings.push_back(
        fmt::format("it has shown no progress for {}", format_duration(now - worker.run->last_progress)));
  }
  if (const auto collapse = worker.pace.collapse()) {
    warnings.push_back(fmt::format("it is far below its usual {}", format_rate(collapse->usual, unit)));
  } else if (const auto former = worker.pace.former_rate()) {
    warnings.push_back(
        fmt::format("it is slow: it used to do {}, and a restart did not help. Check its card's cooling and power",
                    format_rate(*former, unit)));
  }
  return warnings;
}

WorkerStatus status_of(const State& state, const Worker& worker, Time now) {
  const Launch& launch = *worker.launch;
  const Tune& tune = state.tunes.at(worker.ledger_key);
  const auto memory = state.memory.find(worker.key);
  WorkerStatus status{.name = launch.name,
                      .warnings = warnings_about(worker, tune.ledger, now),
                      .cpus = launch.cpus,
                      .restarts = worker.restarts,
                      .restarts_total = memory == state.memory.end() ? 0 : memory->second.restarts,
                      .recent_rates = {worker.pace.history().begin(), worker.pace.history().end()},
                      .requested = words_of(flatten(launch.tune)),
                      .effective = words_of(worker.run ? worker.run->settings : tune.effective),
                      .last_failure = worker.last_failure,
                      .workdir = launch.workdir};
  std::tie(status.state, status.reason) = state_of(state, worker, now);
  if (!status.last_failure && !tune.ledger.dropped.empty()) status.last_failure = tune.ledger.dropped.back().cause;
  if (launch.job->throughput) status.unit = launch.job->throughput->unit.of_rate();
  if (const auto& run = worker.run; run && run->pid && !run->ended) {
    status.pid = run->pid;
    status.uptime = now - run->started;
    status.device_confirmed = run->device_confirmed;
    if (!run->stopping_because) status.rate = worker.pace.rate(now);
  }
  return status;
}

void describe_rig(const State& state, Snapshot& snapshot) {
  const Probing& probing = state.probing;
  if (probing.error) {
    (probing.succeeded == 0 ? snapshot.problems : snapshot.notices)
        .push_back(fmt::format("Waiting for the drivers to answer: {}.", *probing.error));
  } else if (probing.succeeded == 0) {
    snapshot.notices.emplace_back("Waiting for the drivers to list their devices.");
  } else if (state.workers.empty() && !state.config->jobs.empty() && !state.shutting_down) {
    snapshot.problems.emplace_back(
        state.cards.empty() ? "Waiting for a driver: OpenCL offers no device yet. Work starts when one appears."
                            : "Waiting for a device that a job can use. Work starts when one appears.");
  }
  if (!state.leftovers && snapshot.now - state.began.value_or(snapshot.now) > 2min) {
    snapshot.problems.emplace_back(
        "Nothing can start until the workers of an earlier gpusup are gone, and that is taking long. One may be stuck "
        "in a driver.");
  }
  if (const int present = count_present(state); probing.succeeded > 0 && present < state.config->expect_devices) {
    snapshot.problems.push_back(fmt::format("Only {} of the {} cards that this rig expects (expect_devices) are here.",
                                            present, state.config->expect_devices));
  }
}

}  // namespace

Snapshot snapshot(const State& state, Time now) {
  Snapshot result{
      .rig = state.config->rig, .now = now, .recent_notes = {state.recent_notes.begin(), state.recent_notes.end()}};
  for (const Worker& worker : state.workers) result.workers.push_back(status_of(state, worker, now));
  for (const Card& card : state.cards) {
    const bool fresh = is_fresh(card, *state.config, now);
    result.devices.push_back({card.device, fresh ? card.sensors : Sensors{}});
    if (!fresh && card.device.present && card.sensors.temperature) {
      result.notices.push_back(fmt::format("The sensors of {} are stale: no reading for {}.", card.device.title(),
                                           format_duration(now - card.sensed)));
    }
  }
  describe_rig(state, result);
  return result;
}

}  // namespace gpusup::core
