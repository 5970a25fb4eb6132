#pragma once

#include <string>

#include "model/origin.hpp"
#include "report/table.hpp"

namespace gpusup::report {

/// Each with its file, line, column, source line and remedy, in the order of the file.
std::string diagnostics_text(const Diagnostics& diagnostics, const Screen& screen);

/// On one line, and without the source, which may hold secrets.
std::string diagnostic_line(const Diagnostic& diagnostic);

}  // namespace gpusup::report
