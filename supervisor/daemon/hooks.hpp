#pragma once

#include <functional>
#include <map>
#include <memory>

#include "daemon/errand.hpp"
#include "model/config.hpp"
#include "model/snapshot.hpp"
#include "store/logs.hpp"

namespace gpusup::daemon {

/// Runs the user's commands for events, without a shell, each with a deadline and a rate limit.
class Hooks {
 public:
  Hooks(Machine& machine, store::Logs& logs, std::function<void(const Note&)> report)
      : machine_(machine), logs_(logs), report_(std::move(report)) {}

  void configure(std::shared_ptr<const Config> config) { config_ = std::move(config); }

  /// Starts the hooks for this kind of note, one after another, and calls `then` after the last, whether or not
  /// they succeed. If there are none, it is called at once.
  void run(const Note& note, os::Callback then = [] {});

 private:
  struct Sequence;

  bool is_due(const Hook& hook, const Note& note);
  void advance(const std::shared_ptr<Sequence>& sequence);

  Machine& machine_;
  store::Logs& logs_;
  std::function<void(const Note&)> report_;
  std::shared_ptr<const Config> config_;
  std::map<std::string, Time> not_before_;
  int alive_ = 0;
};

}  // namespace gpusup::daemon
