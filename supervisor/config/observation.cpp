#include "config/observation.hpp"

#include <algorithm>

namespace gpusup::config {
namespace {

void read_throughput(const Value& value, std::optional<Throughput>& throughput) {
  std::optional<Pattern> pattern;
  std::optional<std::string> unit;
  value.fields({{"pattern", store(pattern, &Value::pattern)}, {"unit", store(unit, &Value::text)}});
  if (!throughput && (!value.has_keys({"pattern", "unit"}, "{pattern: 'speed ([0-9.]+)', unit: MH/s}") || !pattern))
    return;
  if (!throughput) throughput = Throughput{*pattern};
  if (unit && trim(*unit).empty())
    value.error("`unit` is empty", "Give the unit that the program prints, such as MH/s or us/it.");
  if (unit) throughput->unit = Unit(printable(*unit));
  if (!pattern) return;

  *throughput = {*pattern,
                 throughput->unit,
                 value.origin(),
                 pattern->group_named("rate"),
                 pattern->group_named("unit"),
                 pattern->group_named("work")};
  if (pattern->group_count() <= (throughput->unit_group ? 1U : 0U) + (throughput->work_group ? 1U : 0U)) {
    value.error("this pattern does not capture the number", "Put parentheses around it: 'speed ([0-9.]+)'.");
  }
}

std::vector<ErrorRule> read_errors(const Value& value) {
  std::vector<ErrorRule> rules;
  for (const Value& item : value.list()) {
    std::optional<Pattern> pattern;
    std::optional<std::size_t> kind;
    item.fields({{"pattern", store(pattern, &Value::pattern)},
                 {"kind", store(kind, &Value::choice, Words(failure_names.begin(), failure_names.end()))}});
    if (item.has_keys({"pattern", "kind"}, "{pattern: 'bad launch size', kind: invalid_argument}") && pattern && kind) {
      rules.push_back({*pattern, static_cast<FailureKind>(*kind)});
    }
  }
  return rules;
}

std::vector<Pattern> read_patterns(const Value& value) {
  std::vector<Pattern> patterns;
  for (const Value& item : value.list()) {
    if (auto pattern = item.pattern()) patterns.push_back(std::move(*pattern));
  }
  return patterns;
}

std::vector<std::int64_t> read_exit_codes(const Value& value) {
  std::vector<std::int64_t> codes;
  for (const Value& item : value.list()) {
    if (const auto code = item.integer(0, 0xFFFFFFFF)) codes.push_back(*code);
  }
  return codes;
}

Value::Handler learned_limit(std::optional<Duration>& limit) {
  return [&limit](const Value& value) {
    limit = lower(value.node().text) == "auto" ? std::nullopt : value.is_off() ? Watchdog::off : value.duration();
  };
}

void read_watchdog(const Value& value, Watchdog& watchdog) {
  value.fields({{"start", learned_limit(watchdog.start)},
                {"stall", learned_limit(watchdog.stall)},
                {"error", learned_limit(watchdog.error)},
                {"errors", [&](const Value& v) { watchdog.errors = v.is_off() ? 0 : v.count(1, 1000).value_or(0); }},
                {"slow", [&](const Value& v) { watchdog.slow = v.is_off() ? 0 : v.number(0, 0.99).value_or(0); }},
                {"slow_for", store(watchdog.slow_for, &Value::duration, 1ms)},
                {"proven", store(watchdog.proven, &Value::duration, 0ms)}});
}

}  // namespace

std::vector<Value::Field> observation_keys(Job& job) {
  return {{"throughput", [&](const Value& value) { read_throughput(value, job.throughput); }},
          {"errors", store(job.errors, read_errors)},
          {"harmless", store(job.harmless, read_patterns)},
          {"watchdog", [&](const Value& value) { read_watchdog(value, job.watchdog); }},
          {"lines",
           [&](const Value& value) {
             value.fields({{"device", store(job.device_line, &Value::pattern)},
                           {"proven", store(job.proven_line, &Value::pattern)}});
           }},
          {"done", [&](const Value& value) {
             value.fields({{"exit", store(job.done_codes, read_exit_codes)},
                           {"pattern", store(job.done_line, &Value::pattern)}});
           }}};
}

}  // namespace gpusup::config
