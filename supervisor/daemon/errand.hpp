#pragma once

#include <functional>
#include <string>

#include "os/children.hpp"

namespace gpusup::daemon {

/// The event loop and the processes that run under it.
struct Machine {
  os::Loop loop;
  std::unique_ptr<os::Children> children = os::Children::create(loop);
};

struct ErrandResult {
  Exit exit;
  bool timed_out = false;
  std::string output;  ///< Its last part, if it is long.

  /// Why it counts as failed, if it does.
  [[nodiscard]] std::optional<std::string> failure(Duration timeout) const;
};

/// Runs a short-lived program, and kills it at its deadline. `finished` is called once, later, at the deadline at
/// the latest; `gone` follows when the process no longer exists, which one that hangs in a driver may never do.
void run_errand(
    Machine& machine, const os::Command& command, Duration timeout, std::function<void(const ErrandResult&)> finished,
    os::Callback gone = [] {});

}  // namespace gpusup::daemon
