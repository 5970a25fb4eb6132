#pragma once

#include "model/launch.hpp"
#include "model/memory.hpp"

/// The rules for dropping, rejecting and restoring tune settings.
namespace gpusup::core::ledger {

/// What a ledger is kept under: job, card, driver and program.
std::string key_of(const Launch& launch);

/// The settings to launch with.
Settings effective(const Ledger& ledger, const Launch& launch);

/// Takes note of what the config asks for now. An edit clears what was held against the edited setting.
/// True if anything changed.
bool request(Ledger& ledger, const Settings& layers);

bool is_proven(const Ledger& ledger, const Settings& settings);
void prove(Ledger& ledger, const Settings& settings);

/// Notes a failure under a fallback. One like the first says that the dropped settings were not the cause.
void weigh_failure(Ledger& ledger, const Launch& launch, const Failure& failure);

/// Drops the setting that the evidence names, else goes to the last proven set, else to the profile's own.
/// Returns what was dropped, which is nothing if nothing was left to drop.
Settings fall_back(Ledger& ledger, const Launch& launch, const Failure& failure);
bool can_fall_back(const Ledger& ledger, const Launch& launch, const Failure& failure);

struct Verdict {
  Settings rejected, restored;
};
/// The worker has made progress under a fallback, which settles what was dropped, one way or the other.
Verdict settle(Ledger& ledger, Time now);

void restore(Ledger& ledger, const Settings& settings);
/// The dropped settings that pass the test.
template <typename Test>
Settings dropped_where(const Ledger& ledger, Test test) {
  Settings found;
  for (const DroppedSetting& dropped : ledger.dropped) {
    if (test(dropped)) found.push_back(dropped.setting);
  }
  return found;
}

/// Gives every setting a fresh chance; what is proven stays so.
void pardon(Ledger& ledger);

}  // namespace gpusup::core::ledger
