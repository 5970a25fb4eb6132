#include "config/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/knobs.hpp"

namespace gpusup::config {
namespace {

/// A flag and the words up to the next flag.
struct Phrase {
  std::string flag;
  Words values;
  Words typed;
  Origin origin;
};

std::string key_of(const Knob& knob) {
  const std::string& part = knob.key.empty() ? knob.id : knob.key;
  return part.empty() ? knob.flag : knob.flag + " " + part;
}

/// Turns the phrases of one layer into checked settings.
class Layer {
 public:
  Layer(const TuneRules& rules, Diagnostics& diagnostics) : rules_(rules), diagnostics_(diagnostics) {}

  void add_words(const std::vector<Word>& words) {
    std::vector<Phrase> phrases;
    for (const Word& word : words) {
      if (!is_acceptable(word)) return;
      if (is_flag(word.text)) {
        const auto equals = word.text.find('=');
        phrases.push_back({word.text.substr(0, equals), {}, {}, word.origin});
        if (equals != std::string::npos) phrases.back().values.push_back(word.text.substr(equals + 1));
      } else if (phrases.empty()) {
        return diagnostics_.error(word.origin,
                                  fmt::format("`{}` is not a flag, and a tune setting starts with one", word.text),
                                  "Start it with -, or move it to `args`.");
      } else {
        phrases.back().values.push_back(word.text);
      }
      phrases.back().typed.push_back(word.text);
    }
    for (const Phrase& phrase : phrases) add_phrase(phrase);
  }

  // A map entry becomes the words that the user could have typed, so that both forms are checked alike.
  void add_entry(const Value& key, const Value& value) {
    const auto found = std::ranges::find(rules_.knobs, value.name(), &Knob::name);
    if (found == rules_.knobs.end() && !is_flag(value.name())) return report_unknown_knob(key, value.name());
    const Knob knob = found != rules_.knobs.end() ? *found : Knob{.flag = value.name()};
    const bool takes_text = knob.fields.size() == 1 && knob.fields[0].is_text;
    if (value.is(Node::Kind::nothing) || (value.is_off() && !takes_text)) {
      settings_.push_back({.key = key_of(knob), .origin = key.origin()});
      return;
    }
    std::vector<Word> words{{knob.flag, key.origin()}};
    if (!knob.id.empty()) words.push_back({knob.id, key.origin()});
    const bool is_switch = knob.fields.empty() && (found != rules_.knobs.end() || lower(value.node().text) == "true");
    if (is_switch && !value.boolean()) return;
    std::vector<Word> values = is_switch ? std::vector<Word>{} : value.words();
    if (!knob.key.empty()) {
      if (values.empty())
        values.push_back({knob.key, key.origin()});
      else
        values[0].text.insert(0, knob.key + "=");
    }
    words.insert(words.end(), values.begin(), values.end());
    add_words(words);
  }

  Settings finish() {
    Numbers numbers;
    for (const Setting& setting : settings_) numbers.insert(setting.numbers.begin(), setting.numbers.end());
    for (const Constraint& constraint : rules_.constraints) {
      if (constraint.expression.holds(numbers) != false) continue;
      if (const Setting* setting = last_named_in(constraint, settings_))
        diagnostics_.add(broken(constraint, *setting, numbers));
    }
    return std::move(settings_);
  }

 private:
  bool is_acceptable(const Word& word) {
    const Template text(word.text);
    if (!word.secret && std::ranges::none_of(text.parts(), &Template::Part::is_placeholder)) return true;
    diagnostics_.error(word.origin, "tune settings hold plain values, with no placeholder or secret",
                       "Move this one to `args`.");
    return false;
  }

  void add_phrase(const Phrase& phrase) {
    if (std::ranges::count(rules_.reserved, phrase.flag) > 0) {
      return diagnostics_.error(
          phrase.origin,
          fmt::format("`{}` chooses the device, the work or the result, so it is not a tune setting", phrase.flag),
          "Move it to `args`, which gpusup never drops.");
    }
    const auto first = std::ranges::find(rules_.knobs, phrase.flag, &Knob::flag);
    if (first == rules_.knobs.end()) return add_undeclared(phrase);
    if (!first->key.empty()) return add_keys(phrase);
    if (first->id.empty()) return add_declared(*first, phrase, phrase.values);
    Words ids;
    for (const Knob& knob : rules_.knobs) {
      if (knob.flag != phrase.flag) continue;
      if (!phrase.values.empty() && knob.id == phrase.values[0]) {
        return add_declared(knob, phrase, {phrase.values.begin() + 1, phrase.values.end()});
      }
      ids.push_back(knob.id);
    }
    diagnostics_.error(phrase.origin, fmt::format("`{}` is not a form that this program takes", join(phrase.typed)),
                       fmt::format("The first value after `{}` must be {}.", phrase.flag, join(ids, " or ")));
  }

  void add_undeclared(const Phrase& phrase) {
    if (!rules_.knobs.empty() && !rules_.allow_undeclared) {
      Words flags;
      for (const Knob& knob : rules_.knobs) {
        if (std::ranges::count(flags, knob.flag) == 0) flags.push_back(knob.flag);
      }
      return report_undeclared(phrase.origin, phrase.flag, flags);
    }
    // Programs take some flags more than once, so a repeat within a layer is kept, as part of the same setting.
    auto same = std::ranges::find(settings_, phrase.flag, &Setting::key);
    if (same == settings_.end()) same = settings_.insert(same, {.key = phrase.flag, .origin = phrase.origin});
    same->words.insert(same->words.end(), phrase.typed.begin(), phrase.typed.end());
  }

  void add_keys(const Phrase& phrase) {
    Words items = split(join(phrase.values, ","), ',');
    std::erase(items, "");
    const bool spaced_equals =
        std::ranges::any_of(items, [](const std::string& i) { return i.starts_with('=') || i.ends_with('='); });
    if (items.empty() || spaced_equals) {
      return diagnostics_.error(
          phrase.origin, fmt::format("`{}` is incomplete", join(phrase.typed)),
          fmt::format("Write it like `{} KEY,KEY=VALUE`, with no spaces around `=`.", phrase.flag));
    }
    for (const auto& item : items) {
      const auto equals = item.find('=');
      const std::string key = item.substr(0, equals);
      const Phrase single{phrase.flag, {}, {phrase.flag, item}, phrase.origin};
      const auto knob =
          std::ranges::find_if(rules_.knobs, [&](const Knob& k) { return k.flag == phrase.flag && k.key == key; });
      if (knob != rules_.knobs.end()) {
        add_declared(*knob, single, equals == std::string::npos ? Words{} : Words{item.substr(equals + 1)});
      } else if (rules_.allow_undeclared) {
        add({.key = phrase.flag + " " + key, .words = single.typed, .in_list = true, .origin = phrase.origin});
      } else {
        Words keys;
        for (const Knob& other : rules_.knobs) {
          if (other.flag == phrase.flag) keys.push_back(other.key);
        }
        report_undeclared(phrase.origin, key, keys);
      }
    }
  }

  void add_declared(const Knob& knob, const Phrase& phrase, const Words& values) {
    if (values.size() != knob.fields.size()) return report_count(knob, phrase, values.size());
    Setting setting{.key = key_of(knob),
                    .words = phrase.typed,
                    .in_list = !knob.key.empty(),
                    .knob = knob.name,
                    .origin = phrase.origin};
    if (knob.fields.empty()) setting.numbers[knob.name] = 1;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto wrong = check_value(knob.fields[i], values[i])) {
        return diagnostics_.error(phrase.origin, fmt::format("in `{}`, {}", setting.text(), wrong->message),
                                  wrong->remedy);
      }
      if (const auto number = parse_integer(values[i])) setting.numbers[knob.fields[i].name] = *number;
    }
    add(std::move(setting));
  }

  void add(Setting setting) {
    const auto same = std::ranges::find(settings_, setting.key, &Setting::key);
    if (same == settings_.end()) return settings_.push_back(std::move(setting));
    if (*same == setting) return;
    diagnostics_.error(setting.origin,
                       fmt::format("`{}` is set twice, the first time as `{}`", setting.key, same->text()),
                       "Keep one of them.");
  }

  void report_count(const Knob& knob, const Phrase& phrase, std::size_t given) {
    const std::size_t id = knob.id.empty() ? 0 : 1;
    Words likely = phrase.typed;
    if (given > knob.fields.size() && knob.key.empty())
      likely.resize(std::max<std::size_t>(likely.size() - (given - knob.fields.size()), 1));
    if (given > knob.fields.size() && !knob.key.empty()) likely.back() = knob.key;
    for (std::size_t i = given; i < knob.fields.size(); ++i) {
      const KnobField& field = knob.fields[i];
      const std::string value =
          field.program_default.value_or(field.values.size() == 1 ? field.values[0] : "<" + field.name + ">");
      if (knob.key.empty())
        likely.push_back(value);
      else
        likely.back() += "=" + value;
    }
    const bool numeric = std::ranges::none_of(knob.fields, &KnobField::is_text);
    diagnostics_.error(
        phrase.origin,
        fmt::format(
            "`{}` needs {}, but `{}` has {}", knob.key.empty() ? knob.flag : knob.key,
            knob.fields.size() + id == 0 ? "no value" : counted(knob.fields.size() + id, numeric ? "number" : "value"),
            join(phrase.typed), given + id),
        fmt::format("Did you mean `{}`?", join(likely)));
  }

  void report_undeclared(const Origin& origin, const std::string& name, const Words& known) {
    diagnostics_.error(origin, fmt::format("`{}` is not one of this job's tune settings", name),
                       suggest(name, known) +
                           " If the program does take it, declare it under `knobs`, or set `other_settings: allow`.");
  }

  void report_unknown_knob(const Value& key, const std::string& name) {
    Words names;
    for (const Knob& knob : rules_.knobs) names.push_back(knob.name);
    key.error(fmt::format("this job has no knob called `{}`", name),
              names.empty() ? "Declare it under `knobs`, or write the program's own flags: `tune: --wg 64`."
                            : suggest(name, names));
  }

  const TuneRules& rules_;
  Diagnostics& diagnostics_;
  Settings settings_;
};

// People write both [-block, 1000] and [-block 1000].
std::vector<Word> words_of_list(const Value& list) {
  std::vector<Word> words;
  for (const Value& item : list.list()) {
    if (item.is(Node::Kind::text) && item.node().text.starts_with('-')) {
      std::ranges::copy(item.words(), std::back_inserter(words));
    } else if (const auto text = item.text()) {
      words.push_back({*text, item.origin(), item.node().secret});
    }
  }
  return words;
}

}  // namespace

Settings read_tune(const Value& value, const TuneRules& rules) {
  constexpr std::size_t most_items = 1000;
  Layer layer(rules, value.diagnostics());
  const std::vector<Word> words = value.is(Node::Kind::list)  ? words_of_list(value)
                                  : value.is(Node::Kind::map) ? std::vector<Word>{}
                                                              : value.words();
  if (words.size() + value.node().entries.size() > most_items) {
    value.error(fmt::format("`tune` has more than {} items", most_items), "Keep it to the settings that affect speed.");
    return {};
  }
  layer.add_words(words);
  if (value.is(Node::Kind::map))
    value.entries([&](const Value& key, const Value& item) { layer.add_entry(key, item); });
  return layer.finish();
}

}  // namespace gpusup::config
