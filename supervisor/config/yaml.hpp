#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/origin.hpp"

namespace gpusup::config {

struct Node;
using NodePtr = std::shared_ptr<const Node>;

/// YAML with every scalar as typed, aliases and `<<` merges resolved, and no key twice.
struct Node {
  enum class Kind { nothing, text, list, map };

  struct Entry {
    NodePtr key, value;
  };

  Kind kind = Kind::nothing;
  Origin origin;
  std::string text;  ///< Also for `nothing`, when that was spelled "null" or "~".
  bool secret = false;
  std::vector<NodePtr> items;
  std::vector<Entry> entries;

  /// Null if this is no map, or lacks the key.
  [[nodiscard]] const Node* find(std::string_view key) const;
};

/// Null when the text cannot be read as one YAML document.
NodePtr parse_yaml(const std::string& file_name, std::string_view text, Diagnostics& diagnostics);

}  // namespace gpusup::config
