#include "daemon/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/step.hpp"
#include "os/service.hpp"
#include "report/diagnostics.hpp"
#include "report/status.hpp"
#include "store/recall.hpp"

namespace gpusup::daemon {
namespace {

namespace effect = core::effect;
namespace event = core::event;

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace

Supervisor::Supervisor(Setup setup) : Supervisor(setup, store::recall(setup.state_folder, true)) {}

Supervisor::Supervisor(Setup& setup, const Result<Memory>& memory)
    : state_folder_(setup.state_folder),
      config_(std::make_shared<const Config>(std::move(setup.config.config))),
      errors_(setup.errors),
      summary_on_terminal_(setup.summary_on_terminal),
      is_service_(setup.is_service),
      rivals_system_service_(setup.rivals_system_service),
      state_(memory ? *memory : Memory{}),
      inventory_(state_folder_, std::move(setup.topology), memory ? memory->cards : std::vector<KnownCard>{}),
      journal_(state_folder_, errors_.colour),
      logs_(state_folder_ / "logs"),
      history_(state_folder_, memory ? std::nullopt : std::optional(memory.error().message)),
      hooks_(machine_, logs_, [this](const Note& note) { record(note); }),
      runner_(
          machine_, logs_, hooks_, [this](core::Event event) { deliver(std::move(event)); },
          [this](const Note& note) { record(note); }),
      sensors_(machine_, [this](event::Sensed sensed) { deliver(std::move(sensed)); }) {
  if (!memory) record({Note::Level::warning, "history", {}, memory.error().text()});
}

int Supervisor::run() {
  machine_.loop.on_requests([this] { shut_down(); }, [this] { journal_.print(stderr, reload(errors_).err); });
  auto server = os::LocalServer::listen(
      machine_.loop, state_folder_, [this](const std::string& text, const os::LocalServer::Reply& reply) {
        const Respond respond = [reply](const control::Response& response) { reply(control::encode(response)); };
        const auto request = control::decode_request(text);
        request ? answer(*request, respond) : respond(control::Response::failed(control::misuse, request.error()));
      });
  if (server) {
    server_ = std::move(*server);
  } else {
    record({Note::Level::warning,
            "control",
            {},
            server.error().message + ". The workers run, but `gpusup status` cannot reach them"});
  }
  record({Note::Level::info,
          "supervisor",
          {},
          fmt::format("gpusup starts with {}; state is in {}",
                      config_->path.empty() ? "no config, so it runs the built-in load" : config_->path,
                      state_folder_.string())});
  machine_.children->guard(state_folder_, [this](std::set<std::string> stopping, std::set<std::string> stuck) {
    deliver(event::Leftovers{std::move(stopping), std::move(stuck)});
  });
  if (is_service_) load_at_boot();
  adopt({}, {}, false);
  os::report_ready();
  beat_.after(Clock::beat, [this] { beat(); });
  machine_.loop.run();
  server_.reset();
  record({Note::Level::info, "supervisor", {}, "gpusup has stopped"});
  return exit_status_;
}

// Effects can give rise to events, which wait their turn so that the core is never entered twice.
void Supervisor::deliver(core::Event event) {
  events_.push_back(std::move(event));
  if (std::exchange(is_delivering_, true)) return;
  for (; !events_.empty(); events_.pop_front()) {
    if (std::holds_alternative<event::Gone>(events_.front())) finish_moves();
    for (const core::Effect& effect : core::step(state_, events_.front(), clock_.now())) carry_out(effect);
  }
  is_delivering_ = false;
}

void Supervisor::carry_out(const core::Effect& effect) {
  std::visit(Overloaded{[&](const effect::Probe&) { probe(); }, [&](const effect::WakeAt& wake) { wake_at(wake.time); },
                        [&](const effect::Exit&) { machine_.loop.stop(); },
                        [&](const effect::SaveLedger& save) { history_.save_ledger(save.key, save.ledger); },
                        [&](effect::SaveWorker save) {
                          if (auto& until = save.memory.stopped_until; until && until != never)
                            *until += clock_.drift();
                          history_.save_worker(save.key, save.memory);
                        },
                        [&](const Note& note) {
                          record(note);
                          hooks_.run(note);
                        },
                        [&](const auto& on_worker) { runner_.carry_out(on_worker); }},
             effect);
}

void Supervisor::record(Note note) {
  note.at = os::wall_clock();
  journal_.write(note);
  history_.add_event(note);
}

void Supervisor::wake_at(Time time) {
  if (time >= next_tick_) return;
  next_tick_ = time;
  tick_.after(time - clock_.now(), [this] {
    next_tick_ = never;
    deliver(event::Tick{});
  });
}

void Supervisor::probe() {
  prober_.probe(config_->probe_timeout,
                [this](Result<std::vector<Platform>> platforms) { take_probe(std::move(platforms)); });
}

void Supervisor::take_probe(Result<std::vector<Platform>> platforms) {
  if (!platforms) return deliver(event::Probed{platforms.error().text()});
  if (inventory_.differs_from(*platforms)) {
    if (has_planned_) inventory_.reload_topology();
    inventory_.update(std::move(*platforms));
    history_.save_cards(inventory_.known());
    replan();
  }
  deliver(event::Probed{});
}

std::vector<Launch> Supervisor::plan(const Config& config, Diagnostics& diagnostics) const {
  std::map<std::string, CpuSet> running_on;
  for (const core::Worker& worker : state_.workers) {
    if (worker.run && !worker.retired) running_on[worker.key] = worker.launch->cpus;
  }
  return inventory_.plan(config, std::move(running_on), diagnostics);
}

void Supervisor::replan() {
  Diagnostics diagnostics;
  auto launches = plan(*config_, diagnostics);
  journal_.print(stderr, report::diagnostics_text(diagnostics, errors_));
  // At the start the user is there to fix it. Later, one new card must not stop the others.
  if (!std::exchange(has_planned_, true) && diagnostics.has_errors()) {
    if (!is_service_) {
      exit_status_ = control::misuse;
      return deliver(event::Shutdown{});
    }
    fall_back_from(diagnostics);
    launches = plan(*config_, diagnostics = {});
  }
  adopt(std::move(launches), diagnostics, false);
}

void Supervisor::adopt(std::vector<Launch> launches, const Diagnostics& diagnostics, bool is_reload) {
  plan_problems_.clear();
  plan_notices_.clear();
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    (diagnostic.severity == Diagnostic::Severity::error ? plan_problems_ : plan_notices_)
        .push_back(report::diagnostic_line(diagnostic));
  }
  if (has_planned_) unowned_ = unowned_directories(state_folder_, launches);
  if (is_service_ && (is_reload || has_planned_) && !config_files_.empty() && !diagnostics.has_errors()) {
    config_copier_.submit(
        [folder = state_folder_, files = config_files_] { store::write_accepted_config(folder, files); });
  }
  logs_.set_limits(config_->logs);
  hooks_.configure(config_);
  event::Planned planned{config_, inventory_.devices(), {}, is_reload};
  for (Launch& launch : launches) planned.launches.push_back(std::make_shared<const Launch>(std::move(launch)));
  deliver(std::move(planned));
  sensors_.watch(inventory_.devices(), config_->sensors_every);
}

void Supervisor::shut_down() {
  record({Note::Level::info,
          "supervisor",
          {},
          state_.shutting_down ? "still waiting for the workers to save their work; each is killed at its stop.timeout"
                               : "stopping the workers"});
  Duration longest{};
  for (const core::Worker& worker : state_.workers) longest = std::max(longest, worker.launch->job->stop.timeout);
  os::report_stopping(longest + 30s);
  history_.add_rates(snapshot().workers, os::wall_clock());
  deliver(event::Shutdown{});
}

void Supervisor::beat() {
  beat_.after(Clock::beat, [this] { beat(); });
  const Time now = clock_.now();
  runner_.sample_cpu();
  if (state_.shutting_down) return os::report_status("Stopping the workers");
  if (broken_config_ && now >= next_config_retry_) retry_broken_config();
  if (!is_service_ && now < next_summary_ && now < next_rates_) return;
  const Snapshot current = snapshot();
  const std::string summary = report::summary_line(current);
  os::report_status(summary.empty() ? join(current.notices) : summary);
  const bool settled =
      std::ranges::any_of(current.workers, [](const WorkerStatus& worker) { return worker.rate || !worker.unit; });
  if (now >= next_rates_) {
    history_.add_rates(current.workers, os::wall_clock());
    next_rates_ = settled ? now + 1min : now + 2 * Clock::beat;
  }
  if (!is_service_ && now >= next_summary_ && !summary.empty()) {
    journal_.print(stdout,
                   fmt::format("{} {}\n", format_time(os::wall_clock() + os::utc_offset(now)).substr(11), summary));
    // A person watches a terminal, but a log file is kept for months.
    const Duration longest = summary_on_terminal_ ? 4s : 10min;
    summary_interval_ = std::min(summary_interval_ + summary_interval_ / 4, longest);
    next_summary_ = now + summary_interval_ - Clock::beat / 2;
  }
}

Snapshot Supervisor::snapshot() {
  Snapshot result = core::snapshot(state_, clock_.now());
  for (WorkerStatus& worker : result.workers) worker.cpu_percent = runner_.cpu_percent(worker.pid.value_or(0));
  if (broken_config_) result.problems.insert(result.problems.begin(), *broken_config_);
  if (rivals_system_service_ && os::system_service_is_running()) {
    result.problems.emplace_back(
        "The system's gpusup service is running too, and may be using the same cards. `gpusup service uninstall` "
        "removes it.");
  }
  if (is_service_ && config_files_.empty() && !broken_config_) {
    result.notices = {fmt::format(
        "The service is idle: it has no config. Write {} (`gpusup init -c FILE` does), and run `gpusup reload`.",
        config_->path)};
  }
  const auto is_card = [](const DeviceStatus& s) { return s.device.type == DeviceType::gpu && !s.device.integrated; };
  const auto wants_cpu = [](const WorkerStatus& worker) { return worker.name.device.type == DeviceType::cpu; };
  const bool lacks_cards = has_planned_ && !config_->jobs.empty() && std::ranges::none_of(result.devices, is_card) &&
                           std::ranges::none_of(result.workers, wants_cpu);
  if (const auto hint = lacks_cards ? os::service_may_hide_gpus() : std::nullopt) result.notices.push_back(*hint);
  report::append(result.problems, plan_problems_);
  report::append(result.notices, plan_notices_);
  for (const auto& notice : {refused_reload_, logs_.trouble(), history_.trouble()}) {
    if (notice) result.notices.push_back(*notice);
  }
  result.unowned_directories = unowned_;
  return result;
}

}  // namespace gpusup::daemon
