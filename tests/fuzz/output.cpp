#include <cmath>

#include "fuzz/fuzz.hpp"
#include "observe/interpret.hpp"
#include "observe/lines.hpp"
#include "support/pure_rig.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  static const std::array plans{
      testing::plan_text(
          testing::job_with("throughput: {pattern: 's([^ ]*)( .*)?', unit: MH/s}\nlines: {device: 'd(.*)'}")),
      testing::plan_text(testing::job_with("throughput: {pattern: '(x)?(?<work>.)', unit: us/it}"))};
  const auto check = [](std::string_view line) {
    require(!line.empty() && line.size() <= observe::LineSplitter::longest_line && !contains(line, "\x1b"));
    for (const auto& plan : plans) {
      const Observation seen = observe::interpret(line, plan.launches.at(0));
      if (seen.reading) require(std::isfinite(seen.reading->rate) && !format_rate(seen.reading->rate, "MH/s").empty());
      if (seen.error) require(seen.error->line == printable(seen.error->line));
    }
  };
  observe::LineSplitter splitter;
  splitter.feed(std::string_view(input).substr(0, input.size() / 2), check);
  splitter.feed(std::string_view(input).substr(input.size() / 2), check);
  splitter.finish(check);
}
