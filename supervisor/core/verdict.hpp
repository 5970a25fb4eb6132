#pragma once

#include <optional>

#include "core/state.hpp"

namespace gpusup::core {

/// A failure, and whether the tune settings could be behind it.
struct Verdict {
  Failure failure;
  bool tune_is_suspect = true;
};

/// Keeps an error line as evidence, within a limit.
void keep_evidence(Process& process, const ErrorLine& error);

/// The failure that the run's error lines point to, if any is at least this strong.
std::optional<Failure> failure_in_output(const Process& process, ErrorLine::Strength weakest, Time now);

/// Judges an ending that gpusup did not ask for, from output and exit together. Nothing means the job is done.
std::optional<Verdict> judge_ending(const Run& run, const Job& job, const Exit& exit, Time now);

}  // namespace gpusup::core
