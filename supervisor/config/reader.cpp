#include "config/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup::config {
namespace {

constexpr std::size_t most_words = 1000;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, lower(trim(text))) != words.end();
}

std::string describe(const Node& node) {
  if (node.kind == Node::Kind::list) return "a list";
  if (node.kind == Node::Kind::map) return "a map of keys";
  if (node.secret) return "this secret";
  return node.text.empty() ? "nothing" : fmt::format("`{}`", shorten(node.text, 60));
}

}  // namespace

bool Value::is_off() const { return is_one_of(node_->text, {"off", "false", "no", "never"}); }

std::optional<Value> Value::child(std::string_view key) const {
  const Node* found = node_->find(key);
  return found == nullptr ? std::nullopt : std::optional(Value(*found, std::string(key), *diagnostics_));
}

void Value::error(std::string message, std::string remedy) const {
  diagnostics_->error(origin(), std::move(message), std::move(remedy));
}

std::nullopt_t Value::expected(std::string_view what, std::string remedy) const {
  const auto typography = node_->secret ? std::nullopt : typography_in(node_->text);
  error(fmt::format("`{}` must be {}, not {}", name_, what, describe(*node_)),
        typography ? typography->text() : std::move(remedy));
  return std::nullopt;
}

std::optional<std::string> Value::text() const {
  if (is(Node::Kind::text) || !node_->text.empty()) {
    const auto typography = node_->secret ? std::nullopt : typography_in(node_->text);
    if (!typography) return node_->text;
    diagnostics_->add({origin(), *typography});
    return std::nullopt;
  }
  if (is(Node::Kind::map) && node_->entries.size() == 1 && node_->entries[0].value->kind == Node::Kind::nothing) {
    return expected("text", fmt::format("Put quotes around it: \"{{{}}}\".", node_->entries[0].key->text));
  }
  return expected("text", is(Node::Kind::nothing) ? "Give a value, or \"\" for empty text."
                                                  : "Put quotes around text that holds `: ` or starts with [ or {.");
}

std::optional<std::int64_t> Value::integer(std::int64_t min, std::int64_t max) const {
  const auto value = parse_integer(trim(node_->text));
  if (!value) return expected("a whole number", "Write it in digits alone.");
  if (*value >= min && *value <= max) return value;
  return expected(fmt::format("from {} to {}", min, max), "Choose a number in that range.");
}

std::optional<int> Value::count(int min, int max) const {
  const auto value = integer(min, max);
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::optional<double> Value::number(double min, double max) const {
  const auto value = parse_number(trim(node_->text));
  if (value && *value >= min && *value <= max) return value;
  return expected(fmt::format("a number from {} to {}", min, max),
                  value ? "Choose a number in that range." : "Write it in digits, with a point for decimals.");
}

std::optional<bool> Value::boolean() const {
  if (is_one_of(node_->text, {"true", "yes", "on"})) return true;
  if (is_off()) return false;
  return expected("true or false", "Write one of the two.");
}

std::optional<Duration> Value::duration(Duration shortest) const {
  const auto value = parse_duration(replace_all(node_->text, "\u00A0", " "));
  if (!value) return expected("a length of time", "Give it with a unit, such as 500ms, 30s, 2m or 1h.");
  if (*value < shortest) return expected("at least " + format_duration(shortest), "Choose a longer time.");
  return value;
}

std::optional<std::int64_t> Value::bytes() const {
  static const Pattern size = *Pattern::compile(R"((?i)^([0-9.]+) ?([kmg])(i?b)?$)");
  const auto groups = size.search(trim(node_->text));
  const auto amount = groups ? parse_number((*groups)[1]) : std::nullopt;
  if (amount) {
    const auto shift = 10 * (std::string_view("kmg").find(lower((*groups)[2])) + 1);
    const double total = *amount * static_cast<double>(1U << shift);
    if (total >= 1024 && total < 1e15) return static_cast<std::int64_t>(total);
  }
  return expected("a size of 1KB or more", "Give it with a unit, such as 500KB or 4MB.");
}

std::optional<Pattern> Value::pattern() const {
  const auto source = text();
  if (!source) return std::nullopt;
  if (source->empty()) return expected("a pattern", "An empty one would match every line.");
  auto compiled = Pattern::compile(*source);
  if (compiled) return *compiled;
  diagnostics_->add({origin(), compiled.error()});
  return std::nullopt;
}

std::optional<CpuSet> Value::cpus() const {
  const auto before = diagnostics_->errors_reported();
  const Words ranges = texts();
  if (diagnostics_->errors_reported() != before) return std::nullopt;
  auto set = ranges.empty() ? CpuSet{} : parse_cpus(join(ranges, ","));
  return set ? set : expected("a list of CPU numbers", "Write it like 0-3,8 or [0, 1].");
}

std::optional<std::size_t> Value::choice(const Words& choices) const {
  const auto found = std::ranges::find(choices, lower(trim(node_->text)), lower);
  if (found != choices.end()) return found - choices.begin();
  return expected("one of " + join(choices, ", "),
                  closest(node_->text, choices) ? suggest(node_->text, choices) : "Choose one of those.");
}

std::vector<Value> Value::list() const {
  if (is(Node::Kind::nothing)) return {};
  if (!is(Node::Kind::list)) return {*this};
  std::vector<Value> items;
  items.reserve(node_->items.size());
  for (const NodePtr& item : node_->items) items.emplace_back(*item, name_, *diagnostics_);
  return items;
}

Words Value::texts() const {
  Words all;
  for (const Value& item : list()) {
    if (auto found = item.text()) all.push_back(std::move(*found));
  }
  return all;
}

std::vector<Word> Value::words() const {
  std::vector<Word> all;
  if (is(Node::Kind::text)) {
    auto pasted = split_words({node_->text, origin(), node_->secret});
    if (!pasted) diagnostics_->add({origin(), pasted.error()});
    for (Word& word : pasted ? std::move(*pasted) : std::vector<Word>{}) {
      const auto typography = word.secret ? std::nullopt : typography_in(word.text);
      if (word.text == "!secret") {
        diagnostics_->error(word.origin, "`!secret` cannot mark a word within a line",
                            "Write a list: [--password, !secret VALUE].");
        return {};
      }
      if (typography) {
        diagnostics_->add({word.origin, *typography});
        return {};
      }
      all.push_back(std::move(word));
    }
  } else {
    for (const Value& item : list()) {
      if (auto found = item.text()) all.push_back({std::move(*found), item.origin(), item.node().secret});
    }
  }
  if (all.size() <= most_words) return all;
  error(fmt::format("`{}` has more than {} words", name_, most_words), "Pass long lists to the program in a file.");
  return {};
}

void Value::entries(const std::function<void(const Value&, const Value&)>& visit) const {
  if (!is(Node::Kind::map) && !is(Node::Kind::nothing)) {
    std::ignore =
        expected("a map of keys", "Write `key: value` pairs, with a space after each colon and no dash before them.");
  }
  for (const Node::Entry& entry : node_->entries) {
    visit({*entry.key, name_, *diagnostics_}, {*entry.value, entry.key->text, *diagnostics_});
  }
}

void Value::fields(const std::vector<Field>& known) const {
  entries([&](const Value& key, const Value& value) {
    const auto field = std::ranges::find(known, value.name(), &Field::key);
    if (field != known.end()) return field->read(value);
    if (value.name().starts_with("x-") || diagnostics_->all().size() >= Diagnostics::limit) return;
    Words names;
    for (const Field& other : known) names.emplace_back(other.key);
    const auto typography = typography_in(value.name());
    key.error(fmt::format("unknown key `{}` in `{}`", shorten(value.name(), 60), name_),
              typography                    ? typography->text()
              : contains(value.name(), ":") ? "Put a space after the colon."
                                            : suggest(value.name(), names));
  });
}

bool Value::has_keys(const Words& keys, std::string_view example) const {
  bool complete = true;
  for (const auto& key : keys) {
    if (node_->find(key) != nullptr) continue;
    complete = false;
    const auto misspelt = [&](const Node::Entry& entry) { return closest(entry.key->text, {key}).has_value(); };
    // A misspelling or a value of the wrong shape is reported by fields().
    if (is(Node::Kind::nothing) || (is(Node::Kind::map) && std::ranges::none_of(node_->entries, misspelt))) {
      error(fmt::format("`{}` needs `{}`", name_, key), fmt::format("For example: {}", example));
    }
  }
  return complete;
}

}  // namespace gpusup::config
