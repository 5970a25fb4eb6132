#include "model/unit.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "model/text.hpp"

namespace gpusup {
namespace {

constexpr std::string_view prefixes = "kMGTPE";

// How many factors of 1000 a prefix letter stands for; 0 if it is none.
int thousands(char letter) {
  const auto at = prefixes.find(letter == 'K' ? 'k' : letter);
  return at == std::string_view::npos ? 0 : static_cast<int>(at) + 1;
}

std::optional<double> seconds_in(std::string_view time_per_step) {
  static constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"μs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"sec", 1}}};
  const auto time = trim(time_per_step.substr(0, time_per_step.find('/')));
  for (const auto& [name, seconds] : units) {
    if (name == time) return seconds;
  }
  return std::nullopt;
}

std::string_view first_word(std::string_view text) { return text.substr(0, text.find_first_of(" ,;")); }

bool starts_with_unit(std::string_view text, std::string_view unit) {
  return lower(text.substr(0, unit.size())) == lower(unit) &&
         (text.size() == unit.size() || !is_letter(text[unit.size()]));
}

int thousands_apart(std::string_view declared, std::string_view printed) {
  if (printed.empty() || declared.empty() || starts_with_unit(printed, declared)) return 0;
  const int own = declared.size() > 1 ? thousands(declared[0]) : 0;
  const int seen = thousands(printed[0]);
  if (seen > 0 && starts_with_unit(printed.substr(1), declared)) return seen;
  if (own > 0 && starts_with_unit(printed, declared.substr(1))) return -own;
  if (own > 0 && seen > 0 && starts_with_unit(printed.substr(1), declared.substr(1))) return seen - own;
  return 0;
}

}  // namespace

Unit::Unit(std::string_view declared)
    : declared_(trim(declared)), of_rate_(declared_), seconds_(seconds_in(declared_)) {
  const auto slash = declared_.find('/');
  if (seconds_) of_rate_ = (slash == std::string::npos ? "it" : declared_.substr(slash + 1)) + "/s";
}

bool Unit::starts(std::string_view text) const {
  text = trim(text);
  return seconds_ ? seconds_in(first_word(text)).has_value()
                  : starts_with_unit(text, declared_) || thousands_apart(declared_, text) != 0;
}

std::optional<double> Unit::rate(double number, std::string_view printed_unit) const {
  printed_unit = trim(printed_unit);

  const double result = seconds_ ? 1 / (number * seconds_in(first_word(printed_unit)).value_or(*seconds_))
                                 : number * std::pow(1000.0, thousands_apart(declared_, printed_unit));
  return std::isfinite(result) && result >= 0 ? std::optional(result) : std::nullopt;
}

std::string format_rate(double rate, std::string_view unit) {
  // "MH/s" has a prefix and "Moves/s" has none; only a capital after the first letter tells.
  const bool prefixed = unit.size() > 1 && thousands(unit[0]) > 0 && unit[1] >= 'A' && unit[1] <= 'Z';
  const bool scalable = unit.ends_with("/s") && (prefixed || thousands(unit[0]) == 0);
  std::string name(unit);
  if (scalable && rate >= 10'000) {
    auto level = static_cast<std::size_t>(prefixed ? thousands(unit[0]) : 0);
    for (; rate >= 1000 && level < prefixes.size(); ++level) rate /= 1000;
    name = prefixes[level - 1] + std::string(unit.substr(prefixed ? 1 : 0));
  }
  if (rate >= 1e9 || rate < 1) return fmt::format("{:.4g} {}", rate, name);
  return fmt::format("{:.{}f} {}", rate, rate >= 1000 ? 0 : rate >= 100 ? 1 : rate >= 10 ? 2 : 3, name);
}

}  // namespace gpusup
