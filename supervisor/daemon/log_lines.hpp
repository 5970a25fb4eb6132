#pragma once

#include <string>

#include "observe/lines.hpp"
#include "os/system.hpp"

namespace gpusup::daemon {

/// Lines that arrived together, as a log holds them: each after the local time.
struct LogLines {
  void add(std::string_view line) { text.append(stamp).append(line).push_back('\n'); }

  void add_all(std::string_view output) {
    observe::LineSplitter splitter;
    splitter.feed(output, [this](std::string_view line) { add(line); });
    splitter.finish([this](std::string_view line) { add(line); });
  }

  std::string stamp = format_time(os::wall_clock() + os::utc_offset(os::wall_clock())) + " ";
  std::string text;
};

}  // namespace gpusup::daemon
