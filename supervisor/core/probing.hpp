#pragma once

#include "core/state.hpp"

namespace gpusup::core {

/// Whether the worker's device numbers can be trusted now. If not, a probe is hurried along.
bool await_probe(Turn& turn, Worker& worker);

/// A failure may mean that a card has gone, and that the others have new numbers.
void distrust_probes(Turn& turn, Worker& failed, FailureKind kind);

/// Asks for a probe when one is due.
void schedule_probe(Turn& turn);

void end_probe(Turn& turn, const event::Probed& probed);

/// The GPUs that are present, and the CPU devices too if a job uses any.
int count_present(const State& state);

}  // namespace gpusup::core
