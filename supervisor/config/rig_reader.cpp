#include "config/rig_reader.hpp"

#include "config/placeholders.hpp"

namespace gpusup::config {
namespace {

Words read_events(const Value& value) {
  const Words events{"before_start", "crash", "fallback", "blocked", "stuck", "card_lost", "too_hot"};
  Words chosen;
  for (const Value& item : value.list()) {
    if (const auto event = item.choice(events)) chosen.push_back(events[*event]);
  }
  return chosen;
}

std::vector<Hook> read_hooks(const Value& value) {
  std::vector<Hook> hooks;
  for (const Value& item : value.list()) {
    Hook hook;
    const auto errors_before = item.diagnostics().errors_reported();
    item.fields({{"on", store(hook.on, read_events)},
                 {"command", store(hook.command, read_arguments, Place::hook, true)},
                 {"timeout", store(hook.timeout, &Value::duration, 1ms)},
                 {"every", store(hook.every, &Value::duration, 0ms)}});
    constexpr std::string_view example = "{on: crash, command: [./alert, \"{message}\"]}";
    if (!item.has_keys({"on", "command"}, example) || item.diagnostics().errors_reported() != errors_before) continue;
    if (hook.on.empty() || hook.command.empty()) {
      item.error("this hook needs an event and a command", "For example: " + std::string(example));
    } else {
      hooks.push_back(std::move(hook));
    }
  }
  return hooks;
}

void read_heat(const Value& value, Heat& heat) {
  heat.enabled = !value.is_off();
  if (!heat.enabled) return;
  if (value.is(Node::Kind::text)) return store(heat.stop, &Value::number, 20, 130)(value);
  value.fields(
      {{"stop", store(heat.stop, &Value::number, 20, 130)}, {"resume", store(heat.resume, &Value::number, 10, 130)}});
  if (heat.stop && heat.resume && *heat.resume >= *heat.stop) {
    value.error("`resume` must be cooler than `stop`", "Leave about 10 degrees between them.");
  }
}

}  // namespace

std::vector<Value::Field> rig_keys(Config& config) {
  return {{"reserve_cpus",
           [&](const Value& value) {
             config.reserve_cpus = value.cpus().value_or(CpuSet{});
             config.reserve_origin = value.origin();
           }},
          {"expect_devices", store(config.expect_devices, &Value::count, 0, most_workers)},
          {"probe",
           [&](const Value& value) {
             value.fields({{"every", store(config.probe_every, &Value::duration, 100ms)},
                           {"timeout", store(config.probe_timeout, &Value::duration, 100ms)}});
           }},
          {"sensors",
           [&](const Value& value) { value.fields({{"every", store(config.sensors_every, &Value::duration, 50ms)}}); }},
          {"temperature", [&](const Value& value) { read_heat(value, config.heat); }},
          {"logs",
           [&](const Value& value) {
             value.fields({{"size", store(config.logs.bytes, &Value::bytes)},
                           {"files", store(config.logs.files, &Value::count, 1, 100)}});
           }},
          {"hooks", store(config.hooks, read_hooks)}};
}

}  // namespace gpusup::config
