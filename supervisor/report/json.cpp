#include "report/json.hpp"

#include <nlohmann/json.hpp>

namespace gpusup::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema = 1;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Items, typename Convert>
Json array_of(const Items& items, Convert convert) {
  Json all = Json::array();
  for (const auto& item : items) all.push_back(convert(item));
  return all;
}

std::string document(Json fields) {
  Json all{{"schema", schema}};
  for (const auto& [key, value] : fields.items()) all[key] = std::move(value);
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string utc(Time time) { return replace_all(format_time(time), " ", "T") + "Z"; }

Json identity_of(const Device& device) {
  return {{"id", device.id},
          {"name", device.name},
          {"pci", device.pci ? Json(device.pci->full()) : Json()},
          {"uuid", or_null(device.uuid)}};
}

Json name_fields(const WorkerName& name) {
  return {{"id", name.id()}, {"job", name.job}, {"instance", name.instance}, {"device", identity_of(name.device)}};
}

Json worker_json(const WorkerStatus& worker) {
  const auto& failure = worker.last_failure;
  Json all = name_fields(worker.name);
  all["state"] = name_of(worker.state);
  all["reason"] = or_null(worker.reason);
  all["warnings"] = worker.warnings;
  all["pid"] = or_null(worker.pid);
  all["cpus"] = worker.cpus;
  all["cpu_percent"] = or_null(worker.cpu_percent);
  all["uptime_s"] = worker.uptime ? Json(seconds(*worker.uptime)) : Json();
  all["restarts"] = worker.restarts;
  all["restarts_total"] = worker.restarts_total;
  all["rate"] = or_null(worker.rate);
  all["unit"] = or_null(worker.unit);
  all["tune"] = {{"requested", worker.requested}, {"effective", worker.effective}};
  all["last_failure"] = failure ? Json{{"kind", name_of(failure->kind)}, {"evidence", failure->evidence}} : Json();
  all["device_confirmed"] = worker.device_confirmed;
  all["workdir"] = worker.workdir;
  return all;
}

Json card_json(const DeviceStatus& status) {
  Json all = identity_of(status.device);
  all["present"] = status.device.present;
  for (const auto& [name, field] : sensor_fields) all[name] = or_null(status.sensors.*field);
  return all;
}

Json total_json(const Total& total) {
  return {{"job", total.job},
          {"rate", or_null(total.rate)},
          {"unit", or_null(total.unit)},
          {"rate_per_watt", or_null(total.per_watt)}};
}

Json planned_json(const PlannedWorker& worker) {
  const Launch& launch = worker.launch;
  Json all = name_fields(launch.name);
  all["cpus"] = launch.cpus;
  all["argv"] =
      array_of(launch.command.with(worker.settings), [](const Argument& argument) { return argument.shown(); });
  all["env"] = Json::object();
  for (const auto& [name, value] : launch.env) all["env"][name] = value.shown();
  all["workdir"] = launch.workdir;
  all["tune"] = {{"requested", words_of(flatten(launch.tune))}, {"effective", words_of(worker.settings)}};
  all["warnings"] = worker.notes;
  return all;
}

}  // namespace

std::string status_json(const Snapshot& snapshot) {
  return document({{"rig", snapshot.rig},
                   {"healthy", snapshot.healthy()},
                   {"workers", array_of(snapshot.workers, worker_json)},
                   {"totals", array_of(snapshot.totals(), total_json)},
                   {"devices", array_of(snapshot.devices, card_json)},
                   {"problems", snapshot.problems},
                   {"notices", snapshot.notices},
                   {"unowned_directories", snapshot.unowned_directories}});
}

std::string devices_json(const std::vector<Device>& devices, const Topology& topology) {
  return document({{"devices", array_of(devices, [&](const Device& device) {
                      Json all = identity_of(device);
                      all.update({{"label", device.label},
                                  {"vendor", device.vendor},
                                  {"type", name_of(device.type)},
                                  {"integrated", device.integrated},
                                  {"platform", device.platform},
                                  {"also_offered_by", device.also_offered_by},
                                  {"driver", device.driver},
                                  {"opencl", device.opencl},
                                  {"index", device.shared.index},
                                  {"near_cpus", topology.near(device.pci)},
                                  {"selector", selector_for(device)}});
                      for (const auto& [name, limit] : device.limits.as_numbers())
                        all["limits"][name.substr(name.find('.') + 1)] = limit;
                      return all;
                    })}});
}

std::string plan_json(const std::string& rig, const std::vector<PlannedWorker>& workers,
                      const Words& unowned_directories) {
  return document(
      {{"rig", rig}, {"workers", array_of(workers, planned_json)}, {"unowned_directories", unowned_directories}});
}

std::string events_json(const std::vector<StoredEvent>& events) {
  return document(
      {{"events", array_of(events, [](const StoredEvent& event) {
          return Json{
              {"time", utc(event.at)}, {"kind", event.kind}, {"about", event.about}, {"message", event.message}};
        })}});
}

std::string rates_json(const std::vector<HourlyRate>& rates) {
  return document({{"rates", array_of(rates, [](const HourlyRate& rate) {
                      return Json{
                          {"hour", utc(rate.hour)}, {"worker", rate.worker}, {"rate", rate.mean}, {"unit", rate.unit}};
                    })}});
}

}  // namespace gpusup::report
