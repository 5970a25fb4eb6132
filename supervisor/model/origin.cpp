#include "model/origin.hpp"

#include <algorithm>

namespace gpusup {

std::string_view Origin::source_line() const {
  const auto row = static_cast<std::size_t>(line - 1);
  return file && row < file->lines.size() ? std::string_view(file->lines[row]) : "";
}

void Diagnostics::add(Diagnostic diagnostic) {
  const bool is_error = diagnostic.severity == Diagnostic::Severity::error;
  const bool first_error = is_error && errors_reported_++ == 0;
  const auto same = [&](const Diagnostic& other) {
    return other.origin.line == diagnostic.origin.line && other.origin.column == diagnostic.origin.column &&
           other.problem.message == diagnostic.problem.message;
  };
  if (first_error || (all_.size() < limit && std::ranges::none_of(all_, same))) all_.push_back(std::move(diagnostic));
}

void Diagnostics::error(const Origin& origin, std::string message, std::string remedy) {
  add({origin, {std::move(message), std::move(remedy)}, Diagnostic::Severity::error});
}

void Diagnostics::warn(const Origin& origin, std::string message, std::string remedy) {
  add({origin, {std::move(message), std::move(remedy)}, Diagnostic::Severity::warning});
}

}  // namespace gpusup
