#include "store/recall.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/snapshot.hpp"
#include "store/ledger_json.hpp"
#include "store/schema.hpp"

namespace gpusup::store {
namespace {

namespace fs = std::filesystem;

Time time_at(const Database::Rows& row, int column) { return Time(Duration(row.integer(column))); }

std::vector<KnownCard> read_cards(Database& database) {
  std::vector<KnownCard> cards;
  for (auto row = database.query("SELECT id, label, pci, uuid FROM cards ORDER BY rowid"); row.next();) {
    cards.push_back({row.text(0), row.text(1), PciAddress::parse(row.text(2)), parse_uuid(row.text(3))});
  }
  return cards;
}

Error unreadable(const fs::path& state_folder, const DatabaseError& error) {
  return {fmt::format("the history in {} cannot be read: {}", history_file(state_folder).string(), error.what())};
}

// The query's first columns are job, card, label and instance, and its rows come latest first.
template <typename Item, typename Read>
Result<std::vector<Item>> latest(const fs::path& state_folder, const char* query, const std::string& what,
                                 std::size_t limit, Read read) try {
  std::vector<Item> items;
  auto database = open_for_reading(state_folder);
  if (!database) return items;
  const auto cards = read_cards(*database);
  for (auto row = database->query(query); items.size() < limit && row.next();) {
    WorkerName name = remembered_name(row.text(0), row.text(1), static_cast<int>(row.integer(3)), cards);
    name.device.label = row.text(2);
    if (name.answers_to(what))
      items.push_back(read(row, Note{.subject = row.is_null(1) ? std::nullopt : std::optional(name)}.about()));
  }
  std::ranges::reverse(items);
  return items;
} catch (const DatabaseError& error) {
  return unreadable(state_folder, error);
}

}  // namespace

Result<Memory> recall(const fs::path& state_folder, bool set_damaged_aside) try {
  Memory memory;
  auto database = open_for_reading(state_folder);
  if (!database) return memory;
  memory.cards = read_cards(*database);
  for (auto row = database->query("SELECT key, json FROM ledgers"); row.next();) {
    if (auto ledger = decode_ledger(row.text(1))) memory.ledgers[row.text(0)] = std::move(*ledger);
  }
  for (auto row = database->query("SELECT key, restarts, stopped_until, done_as FROM workers"); row.next();) {
    memory.workers[row.text(0)] = {
        static_cast<int>(row.integer(1)), row.is_null(2) ? std::nullopt : std::optional(time_at(row, 2)),
        row.is_null(3) ? std::nullopt : std::optional(static_cast<std::uint32_t>(row.integer(3)))};
  }
  return memory;
} catch (const DatabaseError& error) {
  Error problem = unreadable(state_folder, error);
  if (!error.damaged || !set_damaged_aside) return problem;
  const std::string file = history_file(state_folder).string();
  std::error_code ignored;
  for (const char* part : {"", "-wal", "-shm"}) fs::rename(file + part, file + ".damaged" + part, ignored);
  problem.remedy = "It is kept as history.db.damaged, and a new one begins";
  return problem;
}

Result<std::vector<StoredEvent>> recall_events(const fs::path& state_folder, const std::string& what,
                                               std::size_t limit) {
  return latest<StoredEvent>(state_folder,
                             "SELECT job, card, label, instance, at, kind, message FROM events ORDER BY rowid DESC",
                             what, limit, [](const Database::Rows& row, const std::string& about) {
                               return StoredEvent{time_at(row, 4), row.text(5), about, row.text(6)};
                             });
}

Result<std::vector<HourlyRate>> recall_rates(const fs::path& state_folder, const std::string& what, std::size_t limit) {
  return latest<HourlyRate>(state_folder,
                            "SELECT job, card, label, instance, hour, unit, sum / count FROM rates ORDER BY rowid DESC",
                            what, limit, [](const Database::Rows& row, const std::string& about) {
                              return HourlyRate{time_at(row, 4), about, row.text(5), row.real(6)};
                            });
}

WorkerName remembered_name(const std::string& job, const std::string& card_id, int instance,
                           const std::vector<KnownCard>& cards) {
  WorkerName name{.job = job, .instance = instance};
  name.device.id = name.device.label = card_id;
  if (const auto card = std::ranges::find(cards, card_id, &KnownCard::id); card != cards.end()) {
    name.device.label = card->label;
    name.device.pci = card->pci;
    name.device.uuid = card->uuid;
  }
  return name;
}

}  // namespace gpusup::store
