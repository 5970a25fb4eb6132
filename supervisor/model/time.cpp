#include "model/time.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "model/text.hpp"

namespace gpusup {
namespace {

std::optional<Duration> unit_length(std::string_view name) {
  static const std::map<std::string_view, Duration> units{{"ms", 1ms}, {"s", 1s},     {"sec", 1s},      {"second", 1s},
                                                          {"m", 1min}, {"min", 1min}, {"minute", 1min}, {"h", 1h},
                                                          {"hr", 1h},  {"hour", 1h},  {"d", 24h},       {"day", 24h}};
  if (name.size() > 2 && name.ends_with('s')) name.remove_suffix(1);
  const auto found = units.find(name);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

std::string_view take(std::string_view& text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text = trim(text.substr(taken.size()));
  return taken;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const std::string lowered = lower(trim(text));
  if (lowered == "0") return 0ms;
  std::string_view rest = lowered;
  double milliseconds = 0;
  do {
    const auto count = parse_number(take(rest, "0123456789."));
    const auto unit = unit_length(take(rest, "abcdefghijklmnopqrstuvwxyz"));
    if (!count || !unit) return std::nullopt;
    milliseconds += *count * static_cast<double>(unit->count());
  } while (!rest.empty());
  constexpr Duration longest = 24h * 3650;
  if (milliseconds > longest.count()) return std::nullopt;
  return Duration(std::llround(milliseconds));
}

std::string format_duration(Duration duration) {
  if (duration < 10s) return fmt::format("{:.2g}s", seconds(std::max(duration, 0ms)));
  const auto total = std::chrono::round<std::chrono::seconds>(duration).count();
  const auto pair = [](auto large, char large_unit, auto small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{} {}{}", large, large_unit, small, small_unit);
  };
  if (total < 60) return fmt::format("{}s", total);
  if (total < 3600) return pair(total / 60, 'm', total % 60, 's');
  if (total < 86400) return pair(total / 3600, 'h', total / 60 % 60, 'm');
  return pair(total / 86400, 'd', total / 3600 % 24, 'h');
}

std::string format_time(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

}  // namespace gpusup
