#include "support/core_rig.hpp"

#include <fmt/format.h>

#include "observe/interpret.hpp"

namespace gpusup::testing {

namespace effect = core::effect;
namespace event = core::event;

CoreRig::CoreRig(const std::string& yaml, std::vector<DeviceFacts> cards, const Memory& remembered)
    : state(remembered), saved(remembered), yaml_(yaml) {
  const std::string vendor = cards.front().vendor;
  devices_ = devices_of({platform_of(vendor, std::move(cards))});
  send(event::Leftovers{});
  plan(false);
}

void CoreRig::plan(bool is_reload) {
  Planned planned = plan_text(yaml_, devices_);
  if (!planned.config || planned.diagnostics.has_errors()) throw std::invalid_argument(planned.messages());
  event::Planned event{std::make_shared<Config>(*planned.config), devices_, {}, is_reload};
  for (const Launch& launch : planned.launches) event.launches.push_back(std::make_shared<Launch>(launch));
  send(event);
}

void CoreRig::reload(const std::string& yaml) {
  yaml_ = yaml;
  plan(true);
}

void CoreRig::set_present(std::size_t device, bool present) {
  devices_.at(device).present = present;
  plan(false);
}

void CoreRig::send(const core::Event& event) {
  for (queue_.push_back(event); !queue_.empty(); queue_.pop_front()) {
    for (const core::Effect& effect : core::step(state, queue_.front(), now)) carry_out(effect);
  }
}

void CoreRig::carry_out(const core::Effect& effect) {
  if (const auto* wake = std::get_if<effect::WakeAt>(&effect)) {
    wake_ = std::min(wake_, wake->time);
  } else if (const auto* spawn = std::get_if<effect::Spawn>(&effect)) {
    processes[spawn->run] = {*spawn};
    launches += spawn->is_trial ? 0 : 1;
    queue_.emplace_back(event::Started{spawn->run, static_cast<std::int64_t>(1000 + spawn->run)});
  } else if (const auto* signal = std::get_if<effect::Signal>(&effect)) {
    ++processes.at(signal->run).signals;
    if (obeys_signal) end(signal->run, {Exit::How::exited, 0, "exit status 0"});
  } else if (const auto* kill = std::get_if<effect::Kill>(&effect); kill != nullptr && processes.contains(kill->run)) {
    ++processes.at(kill->run).kills;
    if (obeys_kill) end(kill->run, {Exit::How::killed, 9, "signal SIGKILL"});
  } else if (std::holds_alternative<effect::Probe>(effect)) {
    ++probes;
    if (answers_probes) queue_.emplace_back(event::Probed{});
  } else if (const auto* ledger = std::get_if<effect::SaveLedger>(&effect)) {
    saved.ledgers[ledger->key] = ledger->ledger;
  } else if (const auto* worker = std::get_if<effect::SaveWorker>(&effect)) {
    saved.workers[worker->key] = worker->memory;
  } else if (const auto* note = std::get_if<Note>(&effect)) {
    notes.push_back(*note);
  }
  exited |= std::holds_alternative<effect::Exit>(effect);
}

void CoreRig::end(core::RunId run, const Exit& exit) {
  processes.erase(run);
  queue_.emplace_back(event::Ended{run, exit});
  queue_.emplace_back(event::Gone{run});
}

void CoreRig::pass(Duration time) {
  const Time until = now + time;
  while (wake_ <= until) {
    now = std::max(now, std::exchange(wake_, never));
    send(event::Tick{});
  }
  now = until;
}

const CoreRig::Process* CoreRig::live(std::size_t worker, bool trial) const {
  const std::string& key = std::next(state.workers.begin(), static_cast<std::ptrdiff_t>(worker))->key;
  for (const auto& [run, process] : processes) {
    if (process.spawn.launch->name.key() == key && process.spawn.is_trial == trial) return &process;
  }
  return nullptr;
}

std::string CoreRig::tune(std::size_t worker) const {
  return live(worker) != nullptr ? live(worker)->tune() : "not running";
}

void CoreRig::print(const std::string& line, std::size_t worker, bool trial) {
  const Process* process = live(worker, trial);
  if (process == nullptr) throw std::logic_error("there is no process to print " + line);
  send(event::Observed{process->spawn.run, observe::interpret(line, *process->spawn.launch), line});
}

void CoreRig::exit(int code, std::size_t worker, bool trial) {
  const Process* process = live(worker, trial);
  if (process == nullptr) throw std::logic_error("there is no process to exit");
  end(process->spawn.run, {Exit::How::exited, static_cast<std::uint32_t>(code), fmt::format("exit status {}", code)});
  send(event::Tick{});
}

void CoreRig::fail(const std::string& line, std::size_t worker) {
  print(line, worker);
  exit(1, worker);
}

void CoreRig::work(Duration time, double rate, Duration interval, std::size_t worker) {
  for (const Time until = now + time; now < until; pass(interval)) {
    if (live(worker) != nullptr) print(fmt::format("speed {}", rate), worker);
  }
}

}  // namespace gpusup::testing
