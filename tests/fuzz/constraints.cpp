#include "fuzz/fuzz.hpp"
#include "model/expression.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  const auto expression = Expression::parse(input);
  if (!expression) return;
  Numbers values;
  for (const auto& name : expression->names()) values[name] = name.size() % 2 == 0 ? INT64_MIN : -1;
  require(expression->holds(values).has_value());
}
