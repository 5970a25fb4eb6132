#include "config/knobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "model/device.hpp"

namespace gpusup::config {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max() / 2;
constexpr std::size_t most_knobs = 256;

bool check_name(const Value& key, const std::string& name) {
  const bool valid = !is_digit(name[0]) && std::ranges::all_of(name, is_name_character) && name != "device";
  if (!valid)
    key.error(fmt::format("`{}` cannot be the name of a knob", name),
              "Use letters, digits and _, and put the program's spelling in `flag`.");
  return valid;
}

std::vector<Value::Field> field_keys(KnobField& field) {
  return {{"values",
           [&](const Value& value) {
             field.values = value.texts();
             field.is_text =
                 !std::ranges::all_of(field.values, [](const std::string& v) { return parse_integer(v).has_value(); });
           }},
          {"min", store(field.min, &Value::integer, -largest, largest)},
          {"max", store(field.max, &Value::integer, -largest, largest)},
          {"step", store(field.step, &Value::integer, 1, largest)},
          {"default", store(field.program_default, &Value::text)},
          {"pattern", [&](const Value& value) {
             field.pattern = value.pattern();
             field.is_text = true;
           }}};
}

std::vector<KnobField> read_fields(const Value& value, const std::string& knob) {
  std::vector<KnobField> fields;
  value.entries([&](const Value& key, const Value& description) {
    check_name(key, description.name());
    description.fields(field_keys(fields.emplace_back(KnobField{.name = knob + "." + description.name()})));
  });
  return fields;
}

void read_knob(const Value& value, Knob& knob) {
  knob.origin = value.origin();
  KnobField single = knob.fields.size() == 1 ? knob.fields[0] : KnobField{.name = knob.name};
  bool is_switch = knob.fields.empty();
  std::vector<KnobField> several = knob.fields.size() > 1 ? knob.fields : std::vector<KnobField>{};
  auto keys = field_keys(single);
  keys.insert(keys.end(), {{"flag", store(knob.flag, &Value::text)},
                           {"key", store(knob.key, &Value::text)},
                           {"id", store(knob.id, &Value::text)},
                           {"about", store(knob.about, &Value::text)},
                           {"blame", store(knob.blame, &Value::pattern)},
                           {"fields", store(several, read_fields, knob.name)},
                           {"type", [&](const Value& type) {
                              const auto chosen = type.choice({"integer", "text", "switch"});
                              single.is_text |= chosen == 1;
                              is_switch = chosen == 2;
                            }}});
  value.fields(keys);
  knob.fields = !several.empty() ? several : is_switch ? std::vector<KnobField>{} : std::vector{single};
}

void check_knob(const Knob& knob, const TuneRules& rules, Diagnostics& diagnostics) {
  const auto error = [&](std::string_view problem, std::string remedy) {
    diagnostics.error(knob.origin, fmt::format("the knob `{}` {}", knob.name, problem), std::move(remedy));
  };
  if (!is_flag(knob.flag)) error("needs a `flag` that starts with -", "For example: {flag: --wg, values: [64, 128]}");
  if (!knob.key.empty() && (knob.fields.size() > 1 || !knob.id.empty())) {
    error("has a `key`, so it takes one value at most", "Remove `fields` and `id`, or `key`.");
  }
  for (const KnobField& field : knob.fields) {
    if (field.min && field.max && *field.min > *field.max) error("has a `min` above its `max`", "Swap them.");
    if (const auto wrong = field.program_default ? check_value(field, *field.program_default) : std::nullopt) {
      error("has a default that it does not take: " + wrong->message, wrong->remedy);
    }
  }
  for (const Knob& other : rules.knobs) {
    if (&other == &knob) break;
    if (other.flag != knob.flag) continue;
    const bool by_key = !knob.key.empty() && !other.key.empty() && knob.key != other.key;
    const bool by_id = !knob.id.empty() && !other.id.empty() && knob.id != other.id;
    if (!by_key && !by_id) {
      error(fmt::format("has the same flag as `{}`", other.name), "Give each its own `key` or `id`, or remove one.");
    }
  }
}

}  // namespace

void read_knobs(const Value& value, std::vector<Knob>& knobs) {
  if (value.node().entries.size() > most_knobs) {
    return value.error(fmt::format("there are more than {} knobs", most_knobs), "Declare only those that you tune.");
  }
  value.entries([&](const Value& key, const Value& description) {
    if (!check_name(key, description.name())) return;
    auto knob = std::ranges::find(knobs, description.name(), &Knob::name);
    if (knob == knobs.end())
      knob = knobs.insert(knob, {.name = description.name(), .fields = {{.name = description.name()}}});
    read_knob(description, *knob);
  });
}

std::vector<Constraint> read_constraints(const Value& value) {
  std::vector<Constraint> constraints;
  for (const Value& item : value.list()) {
    const auto text = item.text();
    if (!text) continue;
    if (auto expression = Expression::parse(*text)) {
      constraints.push_back({std::move(*expression), item.origin()});
    } else {
      item.diagnostics().add({item.origin(), expression.error()});
    }
  }
  return constraints;
}

void check_rules(const TuneRules& rules, Diagnostics& diagnostics) {
  Words names;
  for (const auto& [name, limit] : Limits{}.as_numbers()) names.push_back(name);
  for (const Knob& knob : rules.knobs) {
    check_knob(knob, rules, diagnostics);
    if (knob.fields.empty()) names.push_back(knob.name);
    for (const KnobField& field : knob.fields) {
      if (!field.is_text) names.push_back(field.name);
    }
  }
  for (const Constraint& constraint : rules.constraints) {
    for (const auto& name : constraint.expression.names()) {
      if (std::ranges::count(names, name) > 0) continue;
      diagnostics.error(constraint.origin,
                        fmt::format("`{}` is neither a knob with a number nor a limit of the device", name),
                        suggest(name, names));
    }
  }
}

std::optional<Error> check_value(const KnobField& field, const std::string& value) {
  const auto refuse = [&](std::string_view problem, std::string remedy) {
    return Error{fmt::format("`{}` {}, not `{}`", field.name, problem, shorten(value, 40)), std::move(remedy)};
  };
  const auto number = parse_integer(value);
  const auto equal = [&](const std::string& allowed) {
    return allowed == value || (number && parse_integer(allowed) == number);
  };
  if (!field.values.empty() && std::ranges::none_of(field.values, equal)) {
    return refuse("takes one of " + shorten(join(field.values, ", "), 200),
                  "Choose one of those, or add it to the knob's `values`.");
  }
  if (field.pattern && !field.pattern->matches(value)) {
    return refuse(fmt::format("takes text that matches `{}`", field.pattern->source()),
                  "Check it against the program's help.");
  }
  if (field.is_text) return std::nullopt;
  if (!number || *number > largest || *number < -largest)
    return refuse("takes a whole number", "Write it in digits alone.");
  if (field.min && *number < *field.min) return refuse(fmt::format("must be at least {}", *field.min), "Raise it.");
  if (field.max && *number > *field.max) return refuse(fmt::format("must be at most {}", *field.max), "Lower it.");
  if (const auto excess = (*number - field.min.value_or(0)) % field.step; excess != 0) {
    return refuse(fmt::format("goes in steps of {}", field.step), fmt::format("Did you mean {}?", *number - excess));
  }
  return std::nullopt;
}

}  // namespace gpusup::config
