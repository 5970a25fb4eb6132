#include "store/ledger_json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace gpusup {

using nlohmann::json;

namespace {

json time_json(Time time) { return time == never ? json() : json(time.time_since_epoch().count()); }
Time time_from(const json& value) { return value.is_null() ? never : Time(Duration(value.get<Duration::rep>())); }

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, key, words, in_list, knob, numbers, from_profile)

namespace store {

std::string encode_ledger(const Ledger& ledger) {
  json dropped = json::array();
  for (const DroppedSetting& entry : ledger.dropped) {
    dropped.push_back({{"setting", entry.setting},
                       {"kind", name_of(entry.cause.kind)},
                       {"evidence", entry.cause.evidence},
                       {"at", time_json(entry.cause.at)},
                       {"rejected", entry.rejected},
                       {"alone", entry.alone},
                       {"retry_at", time_json(entry.retry_at)}});
  }
  return json{{"requested", ledger.requested},
              {"proven", ledger.proven},
              {"dropped", dropped},
              {"instead", ledger.instead ? json(*ledger.instead) : json()},
              {"retry_delay", ledger.retry_delay.count()},
              {"last_rejection", time_json(ledger.last_rejection)},
              {"excused", ledger.excused},
              {"was_excused", ledger.was_excused}}
      .dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<Ledger> decode_ledger(const std::string& text) try {
  const json fields = json::parse(text);
  Ledger ledger{.requested = fields.at("requested").get<Settings>(),
                .proven = fields.at("proven").get<std::vector<Settings>>(),
                .retry_delay = Duration(fields.at("retry_delay").get<Duration::rep>()),
                .last_rejection = time_from(fields.at("last_rejection")),
                .excused = fields.at("excused"),
                .was_excused = fields.at("was_excused")};
  if (!fields.at("instead").is_null()) ledger.instead = fields.at("instead").get<Settings>();
  for (const json& entry : fields.at("dropped")) {
    const auto* name = std::ranges::find(failure_names, entry.at("kind").get<std::string>());
    if (name == failure_names.end()) return std::nullopt;
    const Failure cause{
        static_cast<FailureKind>(name - failure_names.begin()), entry.at("evidence"), {}, time_from(entry.at("at"))};
    ledger.dropped.push_back(
        {entry.at("setting"), cause, entry.at("rejected"), entry.at("alone"), time_from(entry.at("retry_at"))});
  }
  return ledger;
} catch (const json::exception&) {
  return std::nullopt;
}

}  // namespace store
}  // namespace gpusup
