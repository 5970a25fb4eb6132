#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/failure.hpp"
#include "model/tuning.hpp"

namespace gpusup {

/// A setting that was taken out after a failure.
struct DroppedSetting {
  Setting setting;
  Failure cause;
  bool rejected = false;  ///< The worker has since made progress without it.
  bool alone = false;     ///< It is known to be at fault by itself, or a trial cannot tell any more.
  Time retry_at = never;
};

/// What is known about the tune settings of one job on one card, under one driver and program.
struct Ledger {
  Settings requested;            ///< The layers that the rest refers to.
  std::vector<Settings> proven;  ///< The latest last.
  std::vector<DroppedSetting> dropped;
  std::optional<Settings> instead;  ///< The set that was fallen back to, if it replaces the requested layers.
  Duration retry_delay = 1h;
  Time last_rejection;
  bool excused = false;      ///< The fallback failed in the same way, so the tune returns when the card works.
  bool was_excused = false;  ///< It has returned once, and has not proven itself since.
};

struct WorkerMemory {
  int restarts = 0;
  std::optional<Time> stopped_until;     ///< Stopped by hand; `never` for good.
  std::optional<std::uint32_t> done_as;  ///< The fingerprint of the launch that finished its work.
};

struct StoredEvent {
  Time at;  ///< By the wall clock.
  std::string kind, about, message;
};

struct HourlyRate {
  Time hour;
  std::string worker, unit;
  double mean = 0;
};

/// What outlives the supervisor.
struct Memory {
  std::vector<KnownCard> cards;
  std::map<std::string, Ledger> ledgers;
  std::map<std::string, WorkerMemory> workers;  ///< By WorkerName::key().
};

}  // namespace gpusup
