#include "core/stopping.hpp"

#include <fmt/format.h>

#include <utility>

namespace gpusup::core {
namespace {

// Freeing a card's memory can take a killed process a few seconds.
constexpr Duration time_to_die = 10s;

}  // namespace

void begin_stop(Turn& turn, const Worker& worker, Process& process, std::string because) {
  if (process.stopping_because) return;
  process.stopping_because = std::move(because);
  process.deadline = turn.now + worker.launch->job->stop.timeout;
  // The descendants of a program that has ended got their signal then.
  if (!process.ended) turn.effects.emplace_back(effect::Signal{process.id});
  escalate(turn, worker, process);
}

void escalate(Turn& turn, const Worker& worker, Process& process) {
  if (!turn.due(process.deadline)) return;
  if (std::exchange(process.killed, true)) {
    process.stuck = true;
    process.deadline = never;
    turn.note(Note::Level::error, "stuck", worker.launch->name,
              "will not end even when killed, which usually means that its card's driver has hung. Only a reboot is "
              "likely to help");
    return;
  }
  turn.effects.emplace_back(effect::Kill{process.id});
  turn.note(Note::Level::warning, "killed", worker.launch->name,
            fmt::format("was killed, since it had not ended {} after its stop signal (stop.timeout)",
                        format_duration(worker.launch->job->stop.timeout)));
  process.deadline = turn.now + time_to_die;
  turn.due(process.deadline);
}

}  // namespace gpusup::core
