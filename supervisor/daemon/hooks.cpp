#include "daemon/hooks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/log_lines.hpp"
#include "plan/render.hpp"

namespace gpusup::daemon {
namespace {

// Hooks that will not die must not pile up. There is room for every worker to run one before it starts.
constexpr int most_alive = most_workers + 64;

Result<os::Command> command_for(const Hook& hook, const Note& note, const Config& config) {
  const WorkerName name = note.subject.value_or(WorkerName{});
  Substitutions values = plan::device_values(name.device);
  values.insert(config.values.begin(), config.values.end());
  values.insert({{"event", note.kind},
                 {"job", name.job},
                 {"worker", name.job.empty() ? "" : name.id()},
                 {"device.pci", ""},
                 {"device.uuid", ""},
                 {"message", printable(note.about() + " " + note.message)}});
  os::Command command{.argv = {hook.program}, .workdir = config.values.at("config_dir"), .may_leave_daemons = true};
  for (std::size_t i = 1; i < hook.command.size(); ++i) {
    const auto argument = hook.command[i].render(values);
    if (!argument) return argument.error();
    command.argv.push_back(*argument);
  }
  for (const auto& [variable, placeholder] :
       std::map<std::string, std::string>{{"GPUSUP_EVENT", "event"},
                                          {"GPUSUP_JOB", "job"},
                                          {"GPUSUP_WORKER", "worker"},
                                          {"GPUSUP_MESSAGE", "message"},
                                          {"GPUSUP_RIG", "rig"},
                                          {"GPUSUP_DEVICE_PCI", "device.pci"},
                                          {"GPUSUP_DEVICE_UUID", "device.uuid"}}) {
    command.env[variable] = values.at(placeholder);
  }
  return command;
}

}  // namespace

struct Hooks::Sequence {
  std::shared_ptr<const Config> config;
  Note note;
  os::Callback then;
  std::size_t next = 0;
};

void Hooks::run(const Note& note, os::Callback then) {
  if (!config_ || config_->hooks.empty()) return then();
  advance(std::make_shared<Sequence>(Sequence{config_, note, std::move(then)}));
}

bool Hooks::is_due(const Hook& hook, const Note& note) {
  if (std::ranges::count(hook.on, note.kind) == 0 || alive_ >= most_alive) return false;
  std::erase_if(not_before_, [&](const auto& entry) { return entry.second <= note.at; });
  // Setting up a card must not be skipped just because its worker starts often.
  const Duration every = hook.every.value_or(note.kind == "before_start" ? 0min : 1min);
  const auto key = fmt::format("{} {} {} {}", hook.command.front().origin.line, hook.command.front().origin.column,
                               note.kind, note.about());
  return not_before_.emplace(key, note.at + every).second;
}

void Hooks::advance(const std::shared_ptr<Sequence>& sequence) {
  const auto& hooks = sequence->config->hooks;
  while (sequence->next < hooks.size() && !is_due(hooks[sequence->next], sequence->note)) ++sequence->next;
  if (sequence->next == hooks.size()) return sequence->then();

  const Hook& hook = hooks[sequence->next++];
  // Its output stays out of the note, since it may repeat a secret argument.
  const auto complain = [this, sequence, &hook](const std::string& problem) {
    report_({Note::Level::warning, "hook", sequence->note.subject,
             fmt::format("had its {} hook at {} fail: {}. Its output is in logs/hooks.log", sequence->note.kind,
                         hook.command.front().origin.brief(), problem)});
  };
  const auto command = command_for(hook, sequence->note, *sequence->config);
  if (!command) {
    complain(command.error().message);
    return advance(sequence);
  }
  ++alive_;
  const auto finished = [this, sequence, &hook, complain](const ErrandResult& result) {
    LogLines lines;
    lines.add_all(result.output);
    if (!lines.text.empty()) logs_.append("hooks.log", lines.text);
    if (const auto failure = ErrandResult{result.exit, result.timed_out}.failure(hook.timeout)) complain(*failure);
    advance(sequence);
  };
  run_errand(machine_, *command, hook.timeout, finished, [this] { --alive_; });
}

}  // namespace gpusup::daemon
