#pragma once

#include <string>

#include "model/origin.hpp"

namespace gpusup::config {

inline constexpr std::size_t largest_file = 1 << 20;
inline constexpr int deepest_nesting = 32;

/// Undoes what editors and forums do to a file: a byte-order mark, CRLF, code fences, and no-break spaces in the
/// layout.
std::string tidy(std::string_view text);

/// Reports the slips that a YAML parser would misread in silence or describe obscurely: unclosed quotes, Windows
/// paths in double quotes and tabs. Also enforces the limits on size and nesting. False if it found any.
bool check_source(const std::shared_ptr<const SourceFile>& file, Diagnostics& diagnostics);

}  // namespace gpusup::config
