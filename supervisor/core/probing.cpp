#include "core/probing.hpp"

#include <algorithm>

namespace gpusup::core {
namespace {

constexpr Duration fresh_for = 1min, while_searching = 3s, longest_retry = 30s;

bool is_searching(const State& state) {
  return state.workers.empty() || count_present(state) < state.config->expect_devices ||
         std::ranges::any_of(state.cards, [](const Card& card) { return !card.device.present; });
}

Duration pause_before_next(const State& state) {
  const Probing& probing = state.probing;
  const Duration usual = state.config->probe_every;
  if (probing.failures > 0)
    return std::min({usual, Duration(500ms) * (1 << std::min(probing.failures, 8)), longest_retry});
  if (probing.awaited || probing.started == 0) return {};
  return probing.succeeded < probing.first_trusted || is_searching(state) ? std::min(usual, while_searching) : usual;
}

}  // namespace

bool await_probe(Turn& turn, Worker& worker) {
  Probing& probing = turn.state.probing;
  // Fixed when the wait begins, so that other workers' failures cannot put it off for ever.
  if (!worker.awaited_probe) worker.awaited_probe = probing.first_trusted;
  // A card that was just reported lost may be gone, and a worker with no card to open might settle for the CPU.
  const bool needed = worker.launch->needs_fresh_probe ||
                      (!worker.run && worker.last_failure && worker.last_failure->kind == FailureKind::device_lost);
  if (needed && (probing.succeeded < *worker.awaited_probe || turn.now - probing.succeeded_at >= fresh_for)) {
    probing.awaited = true;
    return false;
  }
  worker.awaited_probe.reset();
  return true;
}

void distrust_probes(Turn& turn, Worker& failed, FailureKind kind) {
  turn.state.probing.first_trusted = turn.state.probing.started + 1;
  failed.awaited_probe.reset();
  if (kind != FailureKind::device_lost) return;
  for (Worker& worker : turn.state.workers) worker.awaited_probe.reset();
}

void schedule_probe(Turn& turn) {
  Probing& probing = turn.state.probing;
  if (probing.running || turn.state.shutting_down || !turn.due(probing.ended + pause_before_next(turn.state))) return;
  probing.running = true;
  ++probing.started;
  turn.effects.emplace_back(effect::Probe{});
}

void end_probe(Turn& turn, const event::Probed& probed) {
  Probing& probing = turn.state.probing;
  if (probed.error && !probing.error) {
    turn.note(Note::Level::warning, "probe_failed", {},
              *probed.error + ". The devices count as unknown, not gone, and gpusup keeps trying");
  }
  probing.running = probing.awaited = false;
  probing.ended = turn.now;
  probing.error = probed.error;
  probing.failures = probed.error ? probing.failures + 1 : 0;
  if (probed.error) return;
  probing.succeeded = probing.started;
  probing.succeeded_at = turn.now;
}

int count_present(const State& state) {
  const auto present = [&](DeviceType type) {
    return std::ranges::count_if(state.cards,
                                 [&](const Card& card) { return card.device.present && card.device.type == type; });
  };
  const auto uses_cpu = [](const Worker& worker) { return worker.launch->name.device.type == DeviceType::cpu; };
  return static_cast<int>(present(DeviceType::gpu) +
                          (std::ranges::any_of(state.workers, uses_cpu) ? present(DeviceType::cpu) : 0));
}

}  // namespace gpusup::core
