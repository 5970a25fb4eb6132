#include <fmt/format.h>

#include <algorithm>

#include "daemon/supervisor.hpp"
#include "report/diagnostics.hpp"
#include "report/json.hpp"
#include "report/status.hpp"
#include "store/workdirs.hpp"

namespace gpusup::daemon {
namespace {

using control::Response;
using Command = control::Request::Command;
using Verb = core::event::Commanded::Verb;

std::vector<const core::Worker*> answering_to(const core::State& state, const std::string& what) {
  std::vector<const core::Worker*> found;
  for (const core::Worker& worker : state.workers) {
    if (!worker.retired && worker.launch->name.answers_to(what)) found.push_back(&worker);
  }
  return found;
}

Response no_such(const core::State& state, const std::string& what) {
  std::set<std::string> names;
  for (const core::Worker& worker : state.workers) {
    names.insert({worker.launch->name.job, worker.launch->name.device.label, worker.launch->name.id()});
  }
  if (names.empty())
    return Response::failed(control::misuse, {"there are no workers yet", "`gpusup status` says why."});
  return Response::failed(control::misuse, {fmt::format("no job, device or worker is called `{}`", what),
                                            what == "all" ? "Leave it out to mean all of them."
                                                          : suggest(what, {names.begin(), names.end()})});
}

}  // namespace

void Supervisor::answer(const control::Request& request, const Respond& respond) {
  const report::Screen screen{request.width, request.height, request.colour};
  const auto show = [&](auto render) {
    const Snapshot current = snapshot();
    respond({current.healthy() ? control::success : control::trouble, render(current)});
  };
  switch (request.command) {
    case Command::status:
      return show([&](const Snapshot& current) { return report::status_text(current, screen); });
    case Command::status_json:
      return show(report::status_json);
    case Command::console:
      return show([&](const Snapshot& current) {
        return join(report::console_lines(current, screen, clock_.drift() + os::utc_offset(os::wall_clock())), "\n");
      });
    case Command::reload:
      return respond(reload(screen));
    case Command::start:
      return respond(command(Verb::start, request));
    case Command::stop:
      return respond(command(Verb::stop, request));
    case Command::restart:
      return respond(command(Verb::restart, request));
    case Command::forget:
      return respond(command(Verb::forget, request));
    case Command::move:
      return move(request, respond);
  }
}

Response Supervisor::reload(const report::Screen& screen) {
  Diagnostics diagnostics;
  auto config = load_config({config_->path.empty() ? std::nullopt : std::optional(config_->path)},
                            is_service_ ? ConfigUse::run_unattended : ConfigUse::run, diagnostics);
  if (config) inventory_.reload_topology();
  auto launches = config ? plan(config->config, diagnostics) : std::vector<Launch>{};
  const std::string problems = report::diagnostics_text(diagnostics, screen);
  if (!config || diagnostics.has_errors()) {
    record(
        {Note::Level::error, "reload", {}, "the config was not reloaded, because it has errors. Nothing has changed"});
    refused_reload_ = fmt::format(
        "The last reload was refused, so nothing has changed. `gpusup plan -c {}` shows the errors.", config_->path);
    return {control::misuse, "", problems + "Nothing has changed: gpusup carries on with the config that it had.\n"};
  }

  std::map<std::string, const Launch*> before;
  for (const core::Worker* worker : answering_to(state_, "")) before[worker->key] = worker->launch.get();
  std::size_t added = 0, changed = 0;
  for (const Launch& launch : launches) {
    const auto old = before.extract(launch.name.key());
    added += old ? 0 : 1;
    changed +=
        old && (old.mapped()->signature != launch.signature || flatten(old.mapped()->tune) != flatten(launch.tune)) ? 1
                                                                                                                    : 0;
  }
  const std::string summary =
      fmt::format("{} unchanged, {} changed, {} added, {} removed",
                  counted(launches.size() - added - changed, "worker"), changed, added, before.size());
  record({Note::Level::info, "reload", {}, "reloaded the config: " + summary});
  use(std::move(*config));
  adopt(std::move(launches), diagnostics, true);
  return {control::success, fmt::format("Reloaded: {}.\n", summary), problems};
}

Response Supervisor::command(Verb verb, const control::Request& request) {
  const auto workers = answering_to(state_, request.what);
  const std::string subject =
      workers.size() == 1 ? workers.front()->launch->name.id() : counted(workers.size(), "worker");
  const bool gave_up = verb == Verb::forget && inventory_.give_up(request.what);
  if (workers.empty() && !gave_up) return no_such(state_, request.what);

  const std::string done =
      verb == Verb::start     ? "starting " + subject
      : verb == Verb::restart ? "restarting " + subject
      : verb == Verb::forget
          ? fmt::format("forgetting {}the proven and rejected tune settings of {}",
                        gave_up ? "the lost card, and " : "", subject)
          : fmt::format("stopping {} {}", subject,
                        request.duration ? "for " + format_duration(*request.duration) : "until `gpusup start`");
  record({Note::Level::info, "command",
          workers.size() == 1 ? std::optional(workers.front()->launch->name) : std::nullopt, "by command: " + done});
  deliver(core::event::Commanded{verb, request.what, request.duration});
  if (gave_up) replan();
  return {control::success, fmt::format("gpusup is {}.\n", printable(done))};
}

void Supervisor::move(const control::Request& request, const Respond& respond) {
  const auto sources = answering_to(state_, request.what), targets = answering_to(state_, request.to);
  if (targets.empty()) return respond(no_such(state_, request.to));
  if (targets.size() > 1) {
    return respond(Response::failed(
        control::misuse,
        {fmt::format("`{}` is {}", request.to, counted(targets.size(), "worker")), "Give one worker's id."}));
  }
  const auto from = sources.size() == 1 ? std::filesystem::path(sources.front()->launch->workdir)
                                        : store::find_directory(state_folder_, request.what, inventory_.known());
  if (!from) return respond(Response::failed(control::misuse, from.error()));
  if (runner_.is_in_use(from->string()) || !state_.leftovers || !state_.leftovers->stopping.empty()) {
    return respond(Response::failed(
        control::misuse, {fmt::format("a worker is using {}", from->string()), "Stop it first with `gpusup stop`."}));
  }
  const Launch& target = *targets.front()->launch;
  if (const auto error = store::check_hand_over(*from, target, config_->path))
    return respond(Response::failed(control::misuse, *error));
  moves_.push_back({*from, target.workdir, respond});
  finish_moves();
  if (!moves_.empty()) deliver(core::event::Commanded{Verb::make_way, target.name.id()});
}

void Supervisor::finish_moves() {
  std::erase_if(moves_, [&](const Move& move) {
    if (runner_.is_in_use(move.to)) return false;
    const auto moved = runner_.is_in_use(move.from.string())
                           ? Error{"its old worker has started again", "Stop that one first."}
                           : store::hand_over(move.from, move.to);
    if (moved) record({Note::Level::info, "move", {}, *moved});
    std::set<std::string> owned;
    for (const core::Worker& worker : state_.workers) owned.insert(worker.launch->workdir);
    unowned_ = store::unowned_directories(state_folder_, owned);
    move.respond(moved ? Response{control::success, printable(*moved) + "\n"}
                       : Response::failed(control::trouble, moved.error()));
    return true;
  });
}

}  // namespace gpusup::daemon
