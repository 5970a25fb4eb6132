#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/text.hpp"
#include "model/time.hpp"

namespace gpusup {

enum class FailureKind {
  invalid_argument,
  out_of_resources,
  wrong_result,
  device_lost,
  wrong_device,
  stalled,
  slow,
  crashed,
  exited,
};

/// In the order of FailureKind.
inline constexpr std::array<std::string_view, 9> failure_names{"invalid_argument",
                                                               "out_of_resources",
                                                               "wrong_result",
                                                               "device_lost",
                                                               "wrong_device",
                                                               "stalled",
                                                               "slow",
                                                               "crashed",
                                                               "exited"};

inline std::string_view name_of(FailureKind kind) { return failure_names.at(static_cast<std::size_t>(kind)); }

/// Whether the same arguments can be expected to fail in the same way.
inline bool repeats(FailureKind kind) { return kind <= FailureKind::wrong_result; }

/// What happened, as the end of a sentence that starts with "it".
std::string_view in_plain_words(FailureKind kind);

struct Failure {
  FailureKind kind = FailureKind::crashed;
  std::string evidence;
  Words error_lines;  ///< Every line that might name the setting at fault.
  Time at;

  /// "it crashed (exit status 3)".
  [[nodiscard]] std::string text() const;
};

/// How a process ended.
struct Exit {
  enum class How { exited, crashed, killed, not_started };

  How how = How::exited;  ///< `crashed` is by its own fault, `killed` from outside.
  std::int64_t code = 0;
  std::string description;  ///< "exit status 3", "signal SEGV".

  [[nodiscard]] bool succeeded() const { return how == How::exited && code == 0; }
};

/// A line of output that reports an error.
struct ErrorLine {
  /// Weakest first. Healthy programs print things that look like usage errors.
  enum class Strength { usage, driver, declared };

  FailureKind kind;
  Strength strength;
  std::string line;
};

/// One report of speed, in the job's unit.
struct Reading {
  double rate = 0;
  std::string work;  ///< What the program is working on, where that changes the rate to expect.
};

}  // namespace gpusup
