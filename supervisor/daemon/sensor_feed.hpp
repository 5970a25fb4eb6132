#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/events.hpp"
#include "daemon/errand.hpp"
#include "observe/lines.hpp"

namespace gpusup::daemon {

/// Keeps a child process reading the cards' sensors, and replaces it when it dies or a card's reading hangs.
class SensorFeed {
 public:
  SensorFeed(Machine& machine, std::function<void(core::event::Sensed)> deliver)
      : machine_(machine), deliver_(std::move(deliver)), timer_(machine.loop) {}

  void watch(const std::vector<Device>& devices, Duration interval);

 private:
  void start();
  void check_for_silence();
  void take(std::string_view line);

  Machine& machine_;
  std::function<void(core::event::Sensed)> deliver_;
  os::Timer timer_;
  std::multimap<std::string, std::string> ids_by_address_;
  Duration interval_{}, pause_{};
  std::optional<os::ChildId> child_;
  observe::LineSplitter lines_;
  std::set<std::string> heard_from_;
};

}  // namespace gpusup::daemon
