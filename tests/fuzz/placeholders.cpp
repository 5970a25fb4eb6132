#include "fuzz/fuzz.hpp"
#include "model/template.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  const auto rendered = Template(input).render({{"a", "1"}, {"b.c", "9223372036854775807"}});
  if (!contains(input, "{")) require(rendered && *rendered == input);
}
