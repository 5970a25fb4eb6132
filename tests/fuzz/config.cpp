#include "fuzz/fuzz.hpp"
#include "support/pure_rig.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  const auto planned = testing::plan_text(input);
  require(planned.config || planned.diagnostics.has_errors());
  for (const auto& line : split(planned.messages(), '\n')) require(line == printable(line));
  for (const Launch& launch : planned.launches) require(!launch.cpus.empty());
}
