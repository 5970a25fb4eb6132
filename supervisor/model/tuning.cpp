#include "model/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup {

bool Constraint::depends_on_device() const {
  return std::ranges::any_of(expression.names(), [](const std::string& name) { return name.starts_with("device."); });
}

Settings flatten(const Settings& layers) {
  Settings result;
  std::map<std::string_view, std::size_t> position;
  for (const Setting& setting : layers) {
    const auto [entry, is_new] = position.emplace(setting.key, result.size());
    (is_new ? result.emplace_back() : result[entry->second]) = setting;
  }
  std::erase_if(result, [](const Setting& setting) { return setting.words.empty(); });
  return result;
}

Words words_of(const Settings& settings) {
  Words words;
  std::map<std::string_view, std::size_t> list_of_flag;
  for (const Setting& setting : settings) {
    if (setting.in_list) {
      const auto [list, is_new] = list_of_flag.emplace(setting.words.front(), words.size() + 1);
      if (!is_new) {
        words[list->second] += "," + setting.words.back();
        continue;
      }
    }
    words.insert(words.end(), setting.words.begin(), setting.words.end());
  }
  return words;
}

bool has(const Settings& settings, const Setting& setting) {
  return std::ranges::find(settings, setting) != settings.end();
}

Settings without(Settings settings, const Settings& unwanted) {
  std::erase_if(settings, [&](const Setting& setting) { return has(unwanted, setting); });
  return settings;
}

bool same_settings(const Settings& a, const Settings& b) { return std::ranges::is_permutation(a, b); }

std::string quoted(const Settings& settings) {
  return settings.empty() ? "no tune settings" : "`" + join(words_of(settings)) + "`";
}

const Setting* last_named_in(const Constraint& constraint, const Settings& settings) {
  const Setting* last = nullptr;
  for (const Setting& setting : settings) {
    const auto gives = [&](const std::string& name) { return setting.numbers.contains(name); };
    if (std::ranges::any_of(constraint.expression.names(), gives)) last = &setting;
  }
  return last;
}

Diagnostic broken(const Constraint& constraint, const Setting& setting, const Numbers& values) {
  Words parts;
  for (const auto& name : constraint.expression.names()) {
    if (values.contains(name)) parts.push_back(fmt::format("{} = {}", name, values.at(name)));
  }
  return {
      setting.origin,
      {fmt::format("`{}` breaks the rule `{}` ({})", setting.text(), constraint.expression.text(), join(parts, ", ")),
       fmt::format("Choose values that meet the rule, which is at {}.", constraint.origin.brief())}};
}

}  // namespace gpusup
