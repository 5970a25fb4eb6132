#include "report/diagnostics.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup::report {
namespace {

std::size_t bytes_before(const Origin& origin) {
  return std::min(static_cast<std::size_t>(std::max(origin.column, 1) - 1), origin.source_line().size());
}

std::string place_of(const Origin& origin) {
  if (!origin.file) return "";
  if (origin.line == 0) return origin.file->name + ": ";
  return fmt::format("{}:{}: ", origin.brief(), text_width(origin.source_line().substr(0, bytes_before(origin))) + 1);
}

Words excerpt(const Origin& origin) {
  constexpr std::size_t most_before = 70, most_after = 70;
  std::string_view line = origin.source_line();
  if (line.empty()) return {};
  const std::size_t column = bytes_before(origin), from = column > most_before ? column - most_before : 0;
  const auto secret = line.find("!secret");
  if (secret != std::string_view::npos) line = line.substr(0, secret);
  const std::string before = printable(line.substr(std::min(from, line.size()), column - from));
  const std::string after = shorten(printable(line.substr(std::min(column, line.size()), 4 * most_after)), most_after);
  return {
      fmt::format("{:>5} | {}{}{}", origin.line, before, after, secret == std::string_view::npos ? "" : "!secret ***"),
      fmt::format("      | {}^", std::string(text_width(before), ' '))};
}

}  // namespace

std::string diagnostics_text(const Diagnostics& diagnostics, const Screen& screen) {
  std::vector<Diagnostic> all = diagnostics.all();
  std::ranges::stable_sort(all, {}, [](const Diagnostic& d) {
    return std::tuple(d.origin.file ? d.origin.file->name : "", d.origin.line, d.origin.column);
  });
  Words lines;
  for (const auto& [origin, problem, severity] : all) {
    const bool is_error = severity == Diagnostic::Severity::error;
    lines.push_back(screen.paint(place_of(origin), Colour::bold) +
                    screen.paint(is_error ? "error: " : "warning: ", is_error ? Colour::red : Colour::yellow) +
                    shorten(printable(problem.message), 500));
    append(lines, excerpt(origin));
    if (!problem.remedy.empty()) lines.push_back("  " + printable(problem.remedy));
  }
  if (all.size() >= Diagnostics::limit)
    lines.push_back(fmt::format("Only the first {} problems are shown.", all.size()));
  return text_of(lines);
}

std::string diagnostic_line(const Diagnostic& diagnostic) {
  return place_of(diagnostic.origin) + diagnostic.problem.text();
}

}  // namespace gpusup::report
