#include "model/snapshot.hpp"

#include <algorithm>
#include <array>

namespace gpusup {
namespace {

// Only a card that works for one job alone says what that job's work costs.
std::optional<double> rate_per_watt(const Snapshot& snapshot, const std::string& job) {
  struct Card {
    const Device* device = nullptr;
    double rate = 0;
    bool shared = false;
  };
  std::map<std::string_view, Card> cards;
  for (const WorkerStatus& worker : snapshot.workers) {
    Card& card = cards[worker.name.device.id];
    card.device = &worker.name.device;
    card.rate += worker.name.job == job ? worker.rate.value_or(0) : 0;
    card.shared |= worker.name.job != job && worker.pid.has_value();
  }
  double rate = 0, watts = 0;
  for (const auto& [id, card] : cards) {
    const Sensors* sensors = card.rate > 0 && !card.shared ? snapshot.sensors_of(*card.device) : nullptr;
    if (sensors == nullptr || !sensors->power) continue;
    rate += card.rate;
    watts += *sensors->power;
  }
  return watts > 0 ? std::optional(rate / watts) : std::nullopt;
}

}  // namespace

std::string_view name_of(WorkerState state) {
  static constexpr std::array names{"starting", "running", "stopping", "stopped", "backoff",
                                    "waiting",  "missing", "blocked",  "stuck",   "done"};
  return names.at(static_cast<std::size_t>(state));
}

std::string Note::about() const {
  if (!subject) return "rig";
  return subject->job.empty() ? subject->device.label : subject->id();
}

bool Snapshot::healthy() const {
  return problems.empty() && std::ranges::none_of(workers, [](const WorkerStatus& worker) {
           return worker.state == WorkerState::blocked || worker.state == WorkerState::missing ||
                  worker.state == WorkerState::stuck;
         });
}

std::vector<Total> Snapshot::totals() const {
  std::vector<Total> totals;
  for (const WorkerStatus& worker : workers) {
    auto total =
        std::ranges::find_if(totals, [&](const Total& t) { return t.job == worker.name.job && t.unit == worker.unit; });
    if (total == totals.end()) {
      total = totals.insert(total, {worker.name.job, std::nullopt, worker.unit, rate_per_watt(*this, worker.name.job)});
    }
    if (worker.rate) total->rate = total->rate.value_or(0) + *worker.rate;
    total->running += worker.state == WorkerState::running ? 1 : 0;
    ++total->workers;
  }
  return totals;
}

const Sensors* Snapshot::sensors_of(const Device& device) const {
  const auto found = std::ranges::find_if(devices, [&](const DeviceStatus& d) { return d.device.id == device.id; });
  return found == devices.end() ? nullptr : &found->sensors;
}

}  // namespace gpusup
