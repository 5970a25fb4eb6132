#include "config/tune.hpp"

#include "fuzz/fuzz.hpp"
#include "plan/fit.hpp"
#include "support/pure_rig.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  static const auto loaded = testing::load_text(testing::job_with(R"(other_settings: allow
knobs:
  w: {flag: -w, min: 1, step: 2}
  s: {flag: -s, type: switch}
  k: {flag: -u, key: K}
  t: {flag: -t, id: 1, fields: {x: {}, y: {default: 1}}}
constraints: ["w * t.x / k <= device.max_work_group"])"));
  const TuneRules& rules = loaded.config.value().jobs.front()->rules;
  const auto read = [&](const config::Node& node) {
    Diagnostics diagnostics;
    Settings settings = config::read_tune({node, "tune", diagnostics}, rules);
    return diagnostics.has_errors() ? Settings{} : settings;
  };
  const Settings settings = read({.kind = config::Node::Kind::text, .text = input});
  const auto fitted = plan::fit(settings, rules, {.max_work_group = 256});
  require(without(fitted.settings, settings).empty());
  require(words_of(fitted.settings).empty() == fitted.settings.empty());
}
