#include "core/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup::core {
namespace {

// What Microsoft's C runtime ends a program with when a function is given an invalid parameter.
constexpr std::int64_t windows_breakpoint = 0x80000003;

}  // namespace

void keep_evidence(Process& process, const ErrorLine& error) {
  constexpr std::size_t most_lines = 8;
  auto& errors = process.errors;
  // Strongest first, and among equals the earliest, since later errors tend to follow from it.
  errors.insert(std::ranges::find_if(errors, [&](const ErrorLine& e) { return e.strength < error.strength; }), error);
  if (errors.size() > most_lines) errors.pop_back();
}

std::optional<Failure> failure_in_output(const Process& process, ErrorLine::Strength weakest, Time now) {
  if (process.errors.empty() || process.errors.front().strength < weakest) return std::nullopt;
  Failure failure{process.errors.front().kind, process.errors.front().line, {}, now};
  for (const ErrorLine& error : process.errors) failure.error_lines.push_back(error.line);
  return failure;
}

std::optional<Verdict> judge_ending(const Run& run, const Job& job, const Exit& exit, Time now) {
  if (exit.how == Exit::How::not_started) return Verdict{{FailureKind::crashed, exit.description, {}, now}, false};

  const bool says_done =
      run.said_done || (exit.how == Exit::How::exited && std::ranges::count(job.done_codes, exit.code) > 0);
  // No program complains about its arguments and then waits to be killed from outside.
  const auto weakest = exit.how == Exit::How::killed ? ErrorLine::Strength::driver : ErrorLine::Strength::usage;
  if (auto failure = failure_in_output(run, weakest, now)) {
    const bool tune_is_suspect = failure->kind != FailureKind::wrong_device;
    return Verdict{std::move(*failure), tune_is_suspect};
  }
  if (says_done) return std::nullopt;

  const auto kind = exit.code == windows_breakpoint ? FailureKind::invalid_argument
                    : exit.succeeded()              ? FailureKind::exited
                                                    : FailureKind::crashed;
  const std::string evidence =
      run.last_line.empty() ? exit.description : fmt::format("{}; last output: {}", exit.description, run.last_line);
  // A program that does its work and then ends quietly has shown nothing against its settings.
  return Verdict{{kind, evidence, {}, now}, !(exit.succeeded() && run.first_progress)};
}

}  // namespace gpusup::core
