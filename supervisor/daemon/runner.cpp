#include "daemon/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "daemon/log_lines.hpp"
#include "daemon/workspace.hpp"
#include "observe/interpret.hpp"

namespace gpusup::daemon {

namespace event = core::event;

void Runner::carry_out(const core::effect::Spawn& spawn) {
  const Launch& launch = *spawn.launch;
  live_[spawn.run] = {spawn, store::log_name(launch.name), spawn.is_trial ? launch.scratch : launch.workdir};
  if (spawn.is_trial) return prepare(spawn.run);
  hooks_.run({.kind = "before_start", .subject = launch.name, .message = "is about to start", .at = spawn.at},
             [this, run = spawn.run] { prepare(run); });
}

void Runner::prepare(core::RunId run) {
  constexpr Duration patience = 1min;
  if (!live_.contains(run)) return;
  Live& live = live_.at(run);
  live.deadline = std::make_unique<os::Timer>(machine_.loop);
  live.deadline->after(patience, [this, run] {
    fail_to_start(run, "its directory could not be prepared in time, because a disk does not answer");
  });
  disk_.submit([this, spawn = live.spawn, post = machine_.loop.poster(),
                stale = std::max(os::boot_time(), killed_at_[live.workdir])] {
    post([this, run = spawn.run, prepared = prepare_workspace(*spawn.launch, spawn.is_trial, stale)] {
      start(run, prepared);
    });
  });
}

void Runner::start(core::RunId run, const Result<Words>& removed_locks) {
  if (!live_.contains(run)) return;
  Live& live = live_.at(run);
  live.deadline.reset();
  for (const auto& name : removed_locks ? *removed_locks : Words{}) {
    report_(
        {Note::Level::warning, "lock", live.spawn.launch->name,
         fmt::format(
             "had its lock file {} removed: it is from before the last boot, or before gpusup last stopped this worker",
             name)});
  }
  const auto child = removed_locks ? launch(live) : removed_locks.error();
  if (!child) return fail_to_start(run, live.spawn.launch->redact(child.error().text()));
  live.child = *child;
  Words shown;
  const Launch& launch = *live.spawn.launch;
  for (const Argument& argument : live.spawn.arguments()) shown.push_back(shell_quote(argument.shown()));
  log_remark(live, fmt::format("{} as pid {}: {}", live.spawn.is_trial ? "trial started" : "started", child->pid,
                               join(shown)));
  if (child->caveat) report_({Note::Level::warning, "caveat", launch.name, "runs, but " + *child->caveat});
  deliver_(event::Started{run, child->pid});
}

Result<os::Child> Runner::launch(Live& live) {
  const Launch& launch = *live.spawn.launch;
  os::Command command{.hidden_env = launch.hidden_env,
                      .workdir = live.workdir,
                      .cpus = launch.cpus,
                      .priority = launch.job->priority,
                      .use_pty = launch.job->use_pty,
                      .worker_key = launch.name.key(),
                      .stop = launch.job->stop};
  for (Argument& argument : live.spawn.arguments()) command.argv.push_back(std::move(argument.text));
  for (const auto& [name, value] : live.spawn.is_trial ? launch.trial_env : launch.env) command.env[name] = value.text;

  const core::RunId run = live.spawn.run;
  const auto ended = [this, &live, run](const Exit& exit) {
    take_output(live, {});
    log_remark(live, "ended with " + exit.description);
    deliver_(event::Ended{run, exit});
  };
  const auto gone = [this, &live, run] {
    take_output(live, {});
    live_.erase(run);
    deliver_(event::Gone{run});
  };
  return machine_.children->start(command,
                                  {[this, &live](std::string_view bytes) { take_output(live, bytes); }, ended, gone});
}

void Runner::fail_to_start(core::RunId run, const std::string& why) {
  log_remark(live_.at(run), "not started: " + why);
  live_.erase(run);
  deliver_(event::Ended{run, {Exit::How::not_started, 0, why}});
  deliver_(event::Gone{run});
}

void Runner::carry_out(const core::effect::Signal& signal) {
  if (!live_.contains(signal.run)) return;
  const Live& live = live_.at(signal.run);
  if (!live.child) return fail_to_start(signal.run, "it was stopped before it started");
  killed_at_[live.workdir] = os::wall_clock();
  machine_.children->stop(live.child->id);
}

void Runner::carry_out(const core::effect::Kill& kill) {
  const auto live = live_.find(kill.run);
  if (live == live_.end() || !live->second.child) return;
  killed_at_[live->second.workdir] = os::wall_clock();
  machine_.children->kill(live->second.child->id);
}

void Runner::carry_out(const core::effect::Update& update) {
  if (!live_.contains(update.run)) return;
  Live& live = live_.at(update.run);
  // Before it starts, its folders are being prepared for the launch that it has.
  const bool fits = update.launch->workdir == live.spawn.launch->workdir &&
                    update.launch->icd_folder == live.spawn.launch->icd_folder;
  if (live.child || fits) live.spawn.launch = update.launch;
  if (live.child) machine_.children->update(live.child->id, update.launch->cpus, update.launch->job->stop);
}

void Runner::take_output(Live& live, std::string_view bytes) {
  const auto launch = live.spawn.launch;
  LogLines log;
  log.text.reserve(bytes.size() + bytes.size() / 2);
  std::size_t last_line = 0;
  const observe::LineSplitter::Handler take = [&](std::string_view line) {
    last_line = log.text.size() + log.stamp.size();
    log.add(line);
    if (Observation seen = observe::interpret(line, *launch); seen.any())
      deliver_(event::Observed{live.spawn.run, std::move(seen)});
  };
  bytes.empty() ? live.lines.finish(take) : live.lines.feed(bytes, take);
  if (log.text.empty()) return;
  logs_.append(live.log, log.text);
  deliver_(event::Observed{live.spawn.run, {}, launch->redact(std::string_view(log.text).substr(last_line))});
}

void Runner::log_remark(const Live& live, const std::string& remark) {
  LogLines log;
  log.add("[gpusup] " + printable(remark));
  logs_.append(live.log, log.text);
}

void Runner::sample_cpu() {
  const auto now = std::chrono::steady_clock::now();
  const auto times = machine_.children->cpu_times();
  cpu_percent_.clear();
  for (auto& [run, live] : live_) {
    if (!live.child || !times.contains(live.child->id)) continue;
    const Duration used = times.at(live.child->id);
    const auto before = std::exchange(live.cpu_sample, std::pair(now, used));
    if (before && used >= before->second) {
      cpu_percent_[live.child->pid] =
          100 * (used - before->second) / std::chrono::duration<double>(now - before->first);
    }
  }
}

std::optional<double> Runner::cpu_percent(std::int64_t pid) const {
  return cpu_percent_.contains(pid) ? std::optional(cpu_percent_.at(pid)) : std::nullopt;
}

bool Runner::is_in_use(const std::string& workdir) const {
  return std::ranges::any_of(live_, [&](const auto& entry) { return entry.second.workdir == workdir; });
}

}  // namespace gpusup::daemon
