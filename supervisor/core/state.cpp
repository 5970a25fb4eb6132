#include "core/state.hpp"

#include <algorithm>

#include "core/ledger.hpp"

namespace gpusup::core {

State::State(const Memory& remembered) : memory(remembered.workers) {
  for (const auto& [key, ledger] : remembered.ledgers) tunes[key].ledger = ledger;
}

const Card* State::card_of(const Worker& worker) const {
  const auto found =
      std::ranges::find_if(cards, [&](const Card& c) { return c.device.id == worker.launch->name.device.id; });
  return found == cards.end() ? nullptr : &*found;
}

bool Turn::due(Time time) {
  if (now >= time) return true;
  if (time == never) return false;
  auto* earlier = effects.empty() ? nullptr : std::get_if<effect::WakeAt>(&effects.back());
  if (earlier != nullptr) {
    earlier->time = std::min(earlier->time, time);
  } else {
    effects.emplace_back(effect::WakeAt{time});
  }
  return false;
}

void Turn::note(Note::Level level, std::string kind, std::optional<WorkerName> subject, std::string message) {
  constexpr std::size_t most_recent = 50;
  state.recent_notes.push_back({level, std::move(kind), std::move(subject), std::move(message), now});
  effects.emplace_back(state.recent_notes.back());
  if (state.recent_notes.size() > most_recent) state.recent_notes.pop_front();
}

void Turn::save_ledger(const Worker& worker) {
  Tune& tune = tune_of(worker);
  tune.effective = ledger::effective(tune.ledger, *worker.launch);
  effects.emplace_back(effect::SaveLedger{worker.ledger_key, tune.ledger});
  // The card's other instances follow at the next tick.
  effects.emplace_back(effect::WakeAt{now});
}

void Turn::save_memory(const Worker& worker) {
  effects.emplace_back(effect::SaveWorker{worker.key, state.memory[worker.key]});
}

}  // namespace gpusup::core
