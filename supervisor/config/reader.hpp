#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "config/words.hpp"
#include "config/yaml.hpp"
#include "model/pattern.hpp"
#include "model/template.hpp"
#include "model/time.hpp"
#include "model/topology.hpp"

namespace gpusup::config {

/// A node, read as one type or another. A reading that fails reports why and gives nothing, so that callers
/// carry on and find the other errors too.
class Value {
 public:
  using Handler = std::function<void(const Value&)>;
  struct Field {
    std::string_view key;
    Handler read;
  };

  Value(const Node& node, std::string name, Diagnostics& diagnostics)
      : node_(&node), name_(std::move(name)), diagnostics_(&diagnostics) {}

  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] const Origin& origin() const { return node_->origin; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Diagnostics& diagnostics() const { return *diagnostics_; }
  [[nodiscard]] bool is(Node::Kind kind) const { return node_->kind == kind; }
  /// "off", "false", "no" or "never".
  [[nodiscard]] bool is_off() const;
  [[nodiscard]] std::optional<Value> child(std::string_view key) const;

  void error(std::string message, std::string remedy) const;
  /// "`instances` must be WHAT, not `x`".
  [[nodiscard]] std::nullopt_t expected(std::string_view what, std::string remedy) const;

  [[nodiscard]] std::optional<std::string> text() const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::int64_t min, std::int64_t max) const;
  [[nodiscard]] std::optional<int> count(int min, int max) const;
  [[nodiscard]] std::optional<double> number(double min, double max) const;
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] std::optional<Duration> duration(Duration shortest = 1ms) const;
  [[nodiscard]] std::optional<std::int64_t> bytes() const;
  [[nodiscard]] std::optional<Pattern> pattern() const;
  [[nodiscard]] std::optional<CpuSet> cpus() const;
  /// The position of the value among the choices, in any letter case.
  [[nodiscard]] std::optional<std::size_t> choice(const Words& choices) const;

  /// A single value counts as a list of one, and nothing as an empty list.
  [[nodiscard]] std::vector<Value> list() const;
  [[nodiscard]] Words texts() const;
  /// The items of a list as they are, or a pasted line split at its spaces.
  [[nodiscard]] std::vector<Word> words() const;

  /// Visits a map whose keys the user chooses.
  void entries(const std::function<void(const Value& key, const Value& value)>& visit) const;
  /// Visits a map of known keys. Any other is an error, unless it starts with "x-" to hold an anchor.
  void fields(const std::vector<Field>& known) const;
  /// Reports each of these keys that this map lacks; true if it has them all.
  [[nodiscard]] bool has_keys(const Words& keys, std::string_view example) const;

 private:
  const Node* node_;
  std::string name_;
  Diagnostics* diagnostics_;
};

/// A handler that stores what a reading gives, and leaves the target alone when it fails.
template <typename Target, typename Read, typename... Arguments>
Value::Handler store(Target& target, Read read, const Arguments&... arguments) {
  return [&target, read, arguments...](const Value& value) {
    auto result = std::invoke(read, value, arguments...);
    if constexpr (requires { *result; }) {
      if (result) target = std::move(*result);
    } else {
      target = std::move(result);
    }
  };
}

}  // namespace gpusup::config
