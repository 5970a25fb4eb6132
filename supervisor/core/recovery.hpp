#pragma once

#include "core/state.hpp"
#include "core/verdict.hpp"

namespace gpusup::core {

/// Answers a failure of the worker's run by the table in docs/recovery.md: fall back, block, restart or back off.
void recover(Turn& turn, Worker& worker, const Verdict& verdict);

/// Takes note of progress, which ends a row of failures, settles a fallback and in time proves the settings.
void make_progress(Turn& turn, Worker& worker);
void prove_settings(Turn& turn, Worker& worker);

/// Gives settings that were once proven their next try, when it is due.
void retry_rejected(Turn& turn, Worker& worker);

/// Lets a worker that is blocked or backing off start at once.
void forgive(Worker& worker);

}  // namespace gpusup::core
