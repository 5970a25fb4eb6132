#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"

namespace gpusup {

/// A compiled Perl-style regular expression. Copies share their state, so use them from one thread.
/// A search that would take too long counts as no match.
class Pattern {
 public:
  /// Group 0 is the whole match. A group that took no part is empty.
  using Groups = std::vector<std::string_view>;

  static Result<Pattern> compile(const std::string& source);

  [[nodiscard]] bool matches(std::string_view text) const;
  [[nodiscard]] std::optional<Groups> search(std::string_view text) const;

  [[nodiscard]] std::size_t group_count() const;
  [[nodiscard]] std::optional<std::size_t> group_named(const char* name) const;
  [[nodiscard]] const std::string& source() const;

 private:
  struct Compiled;
  explicit Pattern(std::shared_ptr<Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<Compiled> compiled_;
};

}  // namespace gpusup
