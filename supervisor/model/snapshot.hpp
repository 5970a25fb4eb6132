#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/launch.hpp"
#include "model/memory.hpp"

namespace gpusup {

enum class WorkerState { starting, running, stopping, stopped, backoff, waiting, missing, blocked, stuck, done };

std::string_view name_of(WorkerState state);

/// Something that happened and that a user may want to know about.
struct Note {
  enum class Level { info, warning, error };

  Level level = Level::info;
  std::string kind;
  std::optional<WorkerName> subject;  ///< For a card, the job is empty.
  std::string message;
  Time at;

  /// A worker id, a card's label, or "rig".
  [[nodiscard]] std::string about() const;
};

/// One card's sensors. What a card does not report is absent.
struct Sensors {
  std::optional<double> temperature, temperature_limit;  ///< Degrees Celsius.
  std::optional<double> power;                           ///< Watts.
  std::optional<double> core_clock, memory_clock;        ///< MHz.
  std::optional<double> load, fan;                       ///< Percent.
  std::optional<double> memory_used;                     ///< Bytes.
  std::vector<std::int64_t> users;  ///< The sessions, by their leader's pid, that compute on the card.
};

/// The readings under their names in JSON.
inline constexpr std::array<std::pair<const char*, std::optional<double> Sensors::*>, 8> sensor_fields{{
    {"temperature_c", &Sensors::temperature},
    {"temperature_limit_c", &Sensors::temperature_limit},
    {"power_w", &Sensors::power},
    {"core_clock_mhz", &Sensors::core_clock},
    {"memory_clock_mhz", &Sensors::memory_clock},
    {"load_percent", &Sensors::load},
    {"fan_percent", &Sensors::fan},
    {"memory_used_bytes", &Sensors::memory_used},
}};

struct WorkerStatus {
  WorkerName name;
  WorkerState state = WorkerState::waiting;
  std::optional<std::string> reason;
  Words warnings;
  std::optional<std::int64_t> pid;
  CpuSet cpus;
  std::optional<double> cpu_percent;
  std::optional<Duration> uptime;
  int restarts = 0, restarts_total = 0;
  std::optional<double> rate;
  std::optional<std::string> unit;
  std::vector<double> recent_rates;
  Words requested, effective;
  std::optional<Failure> last_failure;
  bool device_confirmed = false;
  std::string workdir;
};

struct DeviceStatus {
  Device device;
  Sensors sensors;
};

struct Total {
  std::string job;
  std::optional<double> rate;
  std::optional<std::string> unit;
  std::optional<double> per_watt;
  std::size_t running = 0, workers = 0;
};

struct Snapshot {
  std::string rig;
  Time now;
  std::vector<WorkerStatus> workers;
  std::vector<DeviceStatus> devices;
  Words problems;  ///< What makes the rig unhealthy, beyond the states of its workers.
  Words notices;
  Words unowned_directories;
  std::vector<Note> recent_notes;

  [[nodiscard]] bool healthy() const;
  [[nodiscard]] std::vector<Total> totals() const;
  /// Null if the card is not listed.
  [[nodiscard]] const Sensors* sensors_of(const Device& device) const;
};

}  // namespace gpusup
