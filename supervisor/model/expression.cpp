#include "model/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

namespace gpusup {
namespace {

constexpr std::size_t longest_expression = 1000;
constexpr int deepest_nesting = 32;

struct Operator {
  std::string_view text;
  int precedence;
};

// Longer spellings come first, so that "<=" is not read as "<".
constexpr std::array<Operator, 13> operators{{{"||", 1},
                                              {"&&", 2},
                                              {"==", 3},
                                              {"!=", 3},
                                              {"<=", 4},
                                              {">=", 4},
                                              {"<", 4},
                                              {">", 4},
                                              {"+", 5},
                                              {"-", 5},
                                              {"*", 6},
                                              {"/", 6},
                                              {"%", 6}}};

struct Value {
  enum class State { known, unknown, undefined };
  std::int64_t number = 0;
  State state = State::known;

  [[nodiscard]] bool is(bool truth) const { return state == State::known && (number != 0) == truth; }
};

constexpr Value undefined{0, Value::State::undefined};

Value truth(bool value) { return {value ? 1 : 0}; }

Value arithmetic(std::string_view op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (op == "+") return __builtin_add_overflow(a, b, &result) ? undefined : Value{result};
  if (op == "-") return __builtin_sub_overflow(a, b, &result) ? undefined : Value{result};
  if (op == "*") return __builtin_mul_overflow(a, b, &result) ? undefined : Value{result};
  if (op == "/" || op == "%") {
    if (b == 0 || (b == -1 && a == std::numeric_limits<std::int64_t>::min())) return undefined;
    return {op == "/" ? a / b : a % b};
  }
  if (op == "==") return truth(a == b);
  if (op == "!=") return truth(a != b);
  if (op == "<=") return truth(a <= b);
  if (op == ">=") return truth(a >= b);
  return truth(op == "<" ? a < b : a > b);
}

Value combine(std::string_view op, Value a, Value b) {
  const bool logical = op == "&&" || op == "||";
  const bool deciding = op == "||";
  if (logical && (a.is(deciding) || b.is(deciding))) return truth(deciding);
  if (a.state != Value::State::known) return a;
  if (b.state != Value::State::known) return b;
  return logical ? truth(!deciding) : arithmetic(op, a.number, b.number);
}

}  // namespace

class Expression::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(trim(text)) { result_.text_ = rest_; }

  Result<Expression> run() {
    if (binary(1, 0) && (rest_.empty() || expected("an operator"))) return std::move(result_);
    return error_;
  }

 private:
  bool binary(int lowest_precedence, int depth) {
    if (!operand(depth)) return false;
    while (true) {
      const auto* op = std::ranges::find_if(operators, [&](const Operator& o) { return rest_.starts_with(o.text); });
      if (op == operators.end() || op->precedence < lowest_precedence) return true;
      take(op->text.size());
      if (!binary(op->precedence + 1, depth)) return false;
      result_.steps_.push_back({Step::Kind::binary, std::string(op->text)});
    }
  }

  bool operand(int depth) {
    if (depth > deepest_nesting) return expected("less nesting");
    if (rest_.starts_with('(')) {
      take(1);
      return binary(1, depth + 1) && (rest_.starts_with(')') ? !take(1).empty() : expected("`)`"));
    }
    if (rest_.starts_with('!') || rest_.starts_with('-')) {
      const std::string op = take(1);
      if (!operand(depth + 1)) return false;
      result_.steps_.push_back({Step::Kind::unary, op});
      return true;
    }
    const auto* end = std::ranges::find_if(rest_, [](char c) { return !is_name_character(c) && c != '.'; });
    const std::string word(rest_.begin(), end);
    if (const auto number = parse_integer(word)) {
      result_.steps_.push_back({Step::Kind::number, word, *number});
    } else if (word.empty() || is_digit(word[0])) {
      return expected("a whole number or a name");
    } else {
      result_.steps_.push_back({Step::Kind::name, word});
      if (std::ranges::count(result_.names_, word) == 0) result_.names_.push_back(word);
    }
    take(word.size());
    return true;
  }

  std::string take(std::size_t length) {
    std::string taken(rest_.substr(0, length));
    rest_ = trim(rest_.substr(length));
    return taken;
  }

  bool expected(std::string_view what) {
    error_ = {fmt::format("this constraint needs {} {}", what,
                          rest_.empty() ? "at its end" : fmt::format("at `{}`", shorten(rest_, 20))),
              "Use whole numbers, knob names, + - * / %, == != < <= > >=, && || ! and parentheses."};
    return false;
  }

  std::string_view rest_;
  Expression result_;
  Error error_;
};

Result<Expression> Expression::parse(std::string_view text) {
  if (text.size() > longest_expression) {
    return Error{fmt::format("this constraint is longer than {} characters", longest_expression), "Split it up."};
  }
  return Parser(text).run();
}

std::optional<bool> Expression::holds(const Numbers& values) const {
  std::vector<Value> stack;
  for (const Step& step : steps_) {
    if (step.kind == Step::Kind::number) {
      stack.push_back({step.number});
    } else if (step.kind == Step::Kind::name) {
      const auto found = values.find(step.text);
      stack.push_back(found == values.end() ? Value{0, Value::State::unknown} : Value{found->second});
    } else if (step.kind == Step::Kind::unary) {
      stack.back() = combine(step.text == "!" ? "==" : "-", Value{0}, stack.back());
    } else {
      const Value right = stack.back();
      stack.pop_back();
      stack.back() = combine(step.text, stack.back(), right);
    }
  }
  if (stack.back().state == Value::State::unknown) return std::nullopt;
  return stack.back().is(true);
}

}  // namespace gpusup
