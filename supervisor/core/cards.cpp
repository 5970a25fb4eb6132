#include "core/cards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/recovery.hpp"
#include "core/stopping.hpp"

namespace gpusup::core {
namespace {

constexpr double usual_cooling = 10;
// Drivers report values such as 511 for a card that is asleep or lost.
constexpr double hottest_believable = 150;
constexpr Duration time_to_cool_unseen = 10min;
constexpr int sightings_to_convict = 5;

void cool(Turn& turn, Card& card, const std::string& why) {
  card.too_hot.reset();
  turn.note(Note::Level::info, "cooled", WorkerName{.device = card.device}, why + "; its workers start again");
}

void check_heat(Turn& turn, Card& card) {
  const Heat& heat = turn.state.config->heat;
  const auto temperature = card.sensors.temperature;
  const auto own_limit = card.sensors.temperature_limit >= 50 ? card.sensors.temperature_limit : std::nullopt;
  const auto stop = !heat.enabled ? std::nullopt : heat.stop ? heat.stop : own_limit;
  if (!stop && card.too_hot) cool(turn, card, "has no temperature limit any more");
  if (!stop || !temperature) return;
  const double resume = heat.resume && *heat.resume < *stop ? *heat.resume : *stop - usual_cooling;
  if (card.too_hot && *temperature <= resume) {
    cool(turn, card, fmt::format("has cooled to {:.0f} °C", *temperature));
  } else if (!card.too_hot && *temperature >= *stop) {
    card.too_hot =
        fmt::format("reached {:.0f} °C; the limit is {:.0f} °C ({}). Work resumes at {:.0f} °C", *temperature, *stop,
                    heat.stop ? "temperature.stop" : "the card's own; temperature.stop sets another", resume);
    turn.note(Note::Level::error, "too_hot", WorkerName{.device = card.device},
              *card.too_hot + ". Check its fan and airflow");
  }
}

// Programs touch other cards while they start, so only a worker that computes elsewhere, and never here, is wrong.
void check_user(Turn& turn, Worker& worker, const Card& card) {
  Run& run = *worker.run;
  if (run.device_confirmed || run.stopping_because || std::ranges::count(card.sensors.users, run.pid) == 0) return;
  if (card.device.id == worker.launch->name.device.id) {
    run.device_confirmed = true;
    return;
  }
  const Card* own = turn.state.card_of(worker);
  if (!run.first_progress || own == nullptr || !is_fresh(*own, *turn.state.config, turn.now) ||
      own->device.pci == card.device.pci)
    return;
  if (++run.sightings_elsewhere < sightings_to_convict) return;
  const Failure failure{
      FailureKind::wrong_device,
      fmt::format("the driver shows it on {}; check the device argument in its command", card.device.title()),
      {},
      turn.now};
  recover(turn, worker, {failure, false});
  begin_stop(turn, worker, run, failure.text());
}

}  // namespace

bool update_cards(Turn& turn, const std::vector<Device>& devices) {
  std::vector<Card> cards;
  bool changed = false;
  for (const Device& device : devices) {
    const auto old = std::ranges::find_if(turn.state.cards, [&](const Card& c) { return c.device.id == device.id; });
    Card card = old == turn.state.cards.end() ? Card{} : *old;
    const bool was_present = old != turn.state.cards.end() && old->device.present;
    if (was_present && !device.present) {
      turn.note(Note::Level::error, "card_lost", WorkerName{.device = device},
                device.name + " is no longer offered by its driver. Check its power and riser");
    } else if (!was_present && device.present && turn.state.probing.succeeded > 0) {
      turn.note(Note::Level::info, "card_found", WorkerName{.device = device}, device.name + " has appeared");
    }
    changed |= was_present != device.present || card.device.driver != device.driver;
    card.device = device;
    cards.push_back(std::move(card));
  }
  turn.state.cards = std::move(cards);
  return changed;
}

void sense(Turn& turn, const event::Sensed& sensed) {
  const auto card =
      std::ranges::find_if(turn.state.cards, [&](const Card& c) { return c.device.id == sensed.device_id; });
  if (card == turn.state.cards.end()) return;
  card->sensors = sensed.sensors;
  card->sensed = turn.now;
  if (card->sensors.temperature > hottest_believable) card->sensors.temperature.reset();
  if (card->sensors.temperature) card->temperature_at = turn.now;
  const bool was_hot = card->too_hot.has_value();
  check_heat(turn, *card);
  if (was_hot != card->too_hot.has_value()) turn.effects.emplace_back(effect::WakeAt{turn.now});
  for (Worker& worker : turn.state.workers) {
    if (worker.run) check_user(turn, worker, *card);
  }
}

void check_silent_sensors(Turn& turn) {
  for (Card& card : turn.state.cards) {
    if (card.too_hot && turn.due(card.temperature_at + time_to_cool_unseen)) {
      cool(turn, card,
           fmt::format("has given no temperature for {}, which is time enough to cool",
                       format_duration(time_to_cool_unseen)));
    }
  }
}

bool is_fresh(const Card& card, const Config& config, Time now) {
  return now - card.sensed <= std::max<Duration>(2s, 4 * config.sensors_every);
}

}  // namespace gpusup::core
