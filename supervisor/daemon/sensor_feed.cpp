#include "daemon/sensor_feed.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "daemon/probe.hpp"

namespace gpusup::daemon {

void SensorFeed::watch(const std::vector<Device>& devices, Duration interval) {
  decltype(ids_by_address_) wanted;
  for (const Device& device : devices) {
    if (device.present && device.pci) wanted.emplace(device.pci->full(), device.id);
  }
  if (wanted == ids_by_address_ && interval == interval_) return;
  ids_by_address_ = std::move(wanted);
  interval_ = interval;
  pause_ = {};
  if (child_) return machine_.children->kill(*child_);
  start();
}

void SensorFeed::start() {
  timer_.cancel();
  if (ids_by_address_.empty()) return;
  Words arguments{"sensors", "--every-ms", std::to_string(interval_.count())};
  for (const auto& [address, id] : ids_by_address_) {
    if (arguments.back() != address) arguments.push_back(address);
  }
  // The next one waits until this one is gone, so those that hang in a driver do not pile up.
  const auto replace = [this] {
    child_.reset();
    timer_.after(std::exchange(pause_, std::clamp<Duration>(2 * pause_, 500ms, 30s)), [this] { start(); });
  };
  const auto read = [this](std::string_view bytes) {
    lines_.feed(bytes, [this](std::string_view line) { take(line); });
  };
  lines_ = {};
  const auto child = machine_.children->start(worker_command(arguments), {read, [](const Exit&) {}, replace});
  if (!child) return replace();
  child_ = child->id;
  check_for_silence();
}

void SensorFeed::check_for_silence() {
  heard_from_.clear();
  timer_.after(std::max<Duration>(30s, 5 * interval_), [this] {
    const auto heard = [&](const auto& entry) { return heard_from_.contains(entry.first); };
    if (child_ && !std::ranges::all_of(ids_by_address_, heard)) return machine_.children->kill(*child_);
    pause_ = {};
    check_for_silence();
  });
}

void SensorFeed::take(std::string_view line) {
  const auto fields = nlohmann::json::parse(line, nullptr, false);
  if (!fields.contains("pci") || !fields.contains("users")) return;
  Sensors sensors{.users = fields["users"]};
  for (const auto& [name, field] : sensor_fields) {
    if (fields.contains(name) && fields[name].is_number()) sensors.*field = fields[name].get<double>();
  }
  const std::string address = fields["pci"];
  heard_from_.insert(address);
  Words ids;
  for (auto [entry, end] = ids_by_address_.equal_range(address); entry != end; ++entry) ids.push_back(entry->second);
  for (auto& id : ids) deliver_({std::move(id), sensors});
}

}  // namespace gpusup::daemon
