#pragma once

#include <string>

#include "model/snapshot.hpp"
#include "report/table.hpp"

namespace gpusup::report {

/// The table of workers, the totals, and a line in plain words for everything that is not well.
std::string status_text(const Snapshot& snapshot, const Screen& screen);

/// One frame of the live console: never more lines than the screen has. `utc_offset` is for the events' times.
Words console_lines(const Snapshot& snapshot, const Screen& screen, Duration utc_offset);

/// "burn: 132.6 TFLOP/s, 2 of 2 running", for each job, on one line.
std::string summary_line(const Snapshot& snapshot);

Words unowned_lines(const Words& directories, const Screen& screen);

}  // namespace gpusup::report
