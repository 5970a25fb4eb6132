#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace gpusup {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;

/// The supervisor's own time. It starts at the wall clock, so it can be stored, but it then only runs steadily:
/// clock changes and suspends do not move it.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time never = Time::max();

/// Reads "90s", "1.5m", "1h 30m" or "2 minutes". A number needs a unit, unless it is 0.
std::optional<Duration> parse_duration(std::string_view text);

/// The two largest units: "0.5s", "45s", "2m 30s", "3d 4h".
std::string format_duration(Duration duration);

/// "2027-01-02 14:30:00" for a time that is already local.
std::string format_time(Time time);

inline double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace gpusup
