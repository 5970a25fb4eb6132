#include "plan/fit.hpp"

#include <algorithm>

namespace gpusup::plan {
namespace {

Numbers numbers_under(const Settings& settings, const TuneRules& rules, const Limits& limits) {
  Numbers numbers = limits.as_numbers();
  for (const Setting& setting : settings) numbers.insert(setting.numbers.begin(), setting.numbers.end());
  for (const Knob& knob : rules.knobs) {
    if (knob.fields.empty()) numbers.emplace(knob.name, 0);
    for (const KnobField& field : knob.fields) {
      if (const auto value = parse_integer(field.program_default.value_or(""))) numbers.emplace(field.name, *value);
    }
  }
  return numbers;
}

std::optional<Fit::LeftOut> first_misfit(const Settings& layers, const Settings& flat, const TuneRules& rules,
                                         const Limits& limits) {
  if (rules.constraints.empty()) return std::nullopt;
  const Numbers numbers = numbers_under(flat, rules, limits);
  for (const Constraint& constraint : rules.constraints) {
    if (constraint.expression.holds(numbers) != false) continue;
    Settings by_strength;
    std::ranges::copy_if(layers, std::back_inserter(by_strength), [&](const Setting& s) { return has(flat, s); });
    if (const Setting* setting = last_named_in(constraint, by_strength)) {
      return Fit::LeftOut{*setting, broken(constraint, *setting, numbers), constraint.depends_on_device()};
    }
  }
  return std::nullopt;
}

}  // namespace

Fit fit(Settings layers, const TuneRules& rules, const Limits& limits) {
  Fit result{flatten(layers)};
  while (auto misfit = first_misfit(layers, result.settings, rules, limits)) {
    std::erase(layers, misfit->setting);
    result.settings = flatten(layers);
    // What breaks only because another setting had to go is not the user's mistake.
    misfit->beyond_device |= std::ranges::any_of(result.left_out, &Fit::LeftOut::beyond_device);
    result.left_out.push_back(std::move(*misfit));
  }
  return result;
}

}  // namespace gpusup::plan
