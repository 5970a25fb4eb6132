#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"
#include "model/text.hpp"

namespace gpusup {

using Numbers = std::map<std::string, std::int64_t>;

/// An integer expression with C's `+ - * / %`, comparisons, `&& || !` and parentheses.
class Expression {
 public:
  static Result<Expression> parse(std::string_view text);

  /// Nothing when the answer depends on a name that has no value. Overflow or division by zero makes it false.
  [[nodiscard]] std::optional<bool> holds(const Numbers& values) const;

  [[nodiscard]] const Words& names() const { return names_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  class Parser;

  /// One step of the expression in postfix order.
  struct Step {
    enum class Kind { number, name, unary, binary };
    Kind kind;
    std::string text;
    std::int64_t number = 0;
  };

  std::string text_;
  std::vector<Step> steps_;
  Words names_;
};

}  // namespace gpusup
