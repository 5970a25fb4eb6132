#include "core/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan/fit.hpp"

namespace gpusup::core::ledger {
namespace {

constexpr std::size_t most_proven_sets = 8;
constexpr Duration longest_retry_delay = 24h;

Settings all_dropped(const Ledger& ledger) {
  return dropped_where(ledger, [](const DroppedSetting&) { return true; });
}

bool has_word(std::string_view line, std::string_view word) {
  const auto joins = [](char c) { return is_name_character(c) || c == '-'; };
  for (auto at = line.find(word); at != std::string_view::npos; at = line.find(word, at + 1)) {
    const auto end = at + word.size();
    if ((at == 0 || !joins(line[at - 1])) && (end == line.size() || !joins(line[end]))) return true;
  }
  return false;
}

// A line that names several settings is a usage text or an echo of the command, and blames none.
std::optional<Setting> named_by(const Failure& failure, const Settings& settings, const TuneRules& rules) {
  const auto by_name = [](const Setting& setting, const std::string& line) {
    return has_word(line, setting.in_list ? setting.key.substr(setting.key.find(' ') + 1) : setting.key);
  };
  const auto by_knob = [&](const Setting& setting, const std::string& line) {
    const auto knob = std::ranges::find(rules.knobs, setting.knob, &Knob::name);
    return knob != rules.knobs.end() && knob->blame && knob->blame->matches(line);
  };
  for (const auto& line : failure.error_lines) {
    Settings named;
    std::ranges::copy_if(settings, std::back_inserter(named),
                         [&](const Setting& s) { return by_name(s, line) || by_knob(s, line); });
    if (named.size() == 1) return named.front();
  }
  return std::nullopt;
}

struct Retreat {
  Settings drop;
  std::optional<Settings> instead;
};

Retreat next_retreat(const Ledger& ledger, const Launch& launch, const Failure& failure) {
  const Settings current = effective(ledger, launch);
  if (const auto named = named_by(failure, current, launch.job->rules)) return {{*named}, ledger.instead};

  Settings own;
  std::ranges::copy_if(ledger.requested, std::back_inserter(own), &Setting::from_profile);
  const Settings users = without(current, own), dropped = all_dropped(ledger);
  // Only the latest other set is tried, and only once, so that falling back always ends soon.
  const auto last_proven = std::find_if(ledger.proven.rbegin(), ledger.proven.rend(), [&](const Settings& set) {
    return !same_settings(set, current) && without(set, dropped).size() == set.size();
  });
  if (!ledger.instead && last_proven != ledger.proven.rend() && !without(users, *last_proven).empty()) {
    return {without(users, *last_proven), *last_proven};
  }
  return {users, own};
}

}  // namespace

std::string key_of(const Launch& launch) {
  const WorkerName& name = launch.name;
  return fmt::format("{}/{}/{}/{}", name.job, name.device.id, name.device.driver, launch.job->program);
}

Settings effective(const Ledger& ledger, const Launch& launch) {
  const Settings layers = without(ledger.instead.value_or(ledger.requested), all_dropped(ledger));
  Settings settings = plan::fit(layers, launch.job->rules, launch.name.device.limits).settings;
  // Restored settings go back to where the user wrote them.
  std::ranges::stable_sort(settings, {},
                           [&](const Setting& s) { return std::ranges::find(ledger.requested, s.key, &Setting::key); });
  return settings;
}

bool request(Ledger& ledger, const Settings& layers) {
  // Assigned even when equal, since the places in the file may have moved.
  if (std::exchange(ledger.requested, layers) == layers) return false;
  std::erase_if(ledger.dropped,
                [&](const DroppedSetting& d) { return !has(layers, d.setting) || !d.rejected || !d.alone; });
  ledger.instead.reset();
  ledger.excused = ledger.was_excused = false;
  return true;
}

bool is_proven(const Ledger& ledger, const Settings& settings) {
  return std::ranges::any_of(ledger.proven, [&](const Settings& set) { return same_settings(set, settings); });
}

void prove(Ledger& ledger, const Settings& settings) {
  std::erase_if(ledger.proven, [&](const Settings& set) { return same_settings(set, settings); });
  ledger.proven.push_back(settings);
  if (ledger.proven.size() > most_proven_sets) ledger.proven.erase(ledger.proven.begin());
}

void weigh_failure(Ledger& ledger, const Launch& launch, const Failure& failure) {
  const auto alike = [&](const DroppedSetting& d) { return !d.rejected && d.cause.kind == failure.kind; };
  if (std::ranges::none_of(ledger.dropped, alike) || named_by(failure, effective(ledger, launch), launch.job->rules))
    return;
  // Two bad sets fail alike too. So after one return that did not last, only the plainest settings can excuse.
  ledger.excused |= !ledger.was_excused || !can_fall_back(ledger, launch, failure);
}

bool can_fall_back(const Ledger& ledger, const Launch& launch, const Failure& failure) {
  return !next_retreat(ledger, launch, failure).drop.empty();
}

Settings fall_back(Ledger& ledger, const Launch& launch, const Failure& failure) {
  Retreat retreat = next_retreat(ledger, launch, failure);
  if (retreat.drop.empty()) return {};
  for (const Setting& setting : retreat.drop) {
    ledger.dropped.push_back({.setting = setting, .cause = failure, .alone = retreat.drop.size() == 1});
  }
  ledger.instead = std::move(retreat.instead);
  return std::move(retreat.drop);
}

Verdict settle(Ledger& ledger, Time now) {
  const Settings pending = dropped_where(ledger, [](const DroppedSetting& d) { return !d.rejected; });
  if (pending.empty()) return {};
  if (std::exchange(ledger.excused, false)) {
    restore(ledger, pending);
    ledger.was_excused = true;
    return {.restored = pending};
  }
  const bool relapse = now - ledger.last_rejection < ledger.retry_delay + longest_retry_delay;
  ledger.retry_delay = relapse ? std::min(2 * ledger.retry_delay, longest_retry_delay) : 1h;
  for (DroppedSetting& dropped : ledger.dropped) {
    if (std::exchange(dropped.rejected, true)) continue;
    if (std::ranges::any_of(ledger.proven, [&](const Settings& set) { return has(set, dropped.setting); })) {
      dropped.retry_at = now + ledger.retry_delay;
      ledger.last_rejection = now;
    }
  }
  return {.rejected = pending};
}

void restore(Ledger& ledger, const Settings& settings) {
  std::erase_if(ledger.dropped, [&](const DroppedSetting& d) { return has(settings, d.setting); });
  if (without(ledger.requested, all_dropped(ledger)).size() == ledger.requested.size()) {
    ledger.dropped.clear();
    ledger.instead.reset();
  } else if (ledger.instead) {
    // The latest drop was the weakest layer, and a later entry wins.
    ledger.instead->insert(ledger.instead->end(), settings.rbegin(), settings.rend());
    ledger.instead = flatten(*ledger.instead);
  }
}

void pardon(Ledger& ledger) { ledger = {.requested = ledger.requested, .proven = ledger.proven}; }

}  // namespace gpusup::core::ledger
