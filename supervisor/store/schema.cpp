#include "store/schema.hpp"

#include <fmt/format.h>

namespace gpusup::store {
namespace {

constexpr std::int64_t current_version = 1;

// Times are milliseconds since 1970. REPLACE gives a row a new rowid, so rowids order rows by their last change.
constexpr const char* tables = R"(
BEGIN;
CREATE TABLE cards (id TEXT PRIMARY KEY, label TEXT NOT NULL, pci TEXT, uuid TEXT);
CREATE TABLE ledgers (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE workers (key TEXT PRIMARY KEY, restarts INTEGER NOT NULL, stopped_until INTEGER, done_as INTEGER);
CREATE TABLE events (at INTEGER NOT NULL, kind TEXT NOT NULL, job TEXT, card TEXT, label TEXT, instance INTEGER,
                     message TEXT NOT NULL);
CREATE TABLE rates (hour INTEGER NOT NULL, unit TEXT NOT NULL, job TEXT NOT NULL, card TEXT NOT NULL,
                    label TEXT NOT NULL, instance INTEGER NOT NULL, sum REAL NOT NULL, count INTEGER NOT NULL,
                    UNIQUE (hour, job, card, instance, unit));
PRAGMA user_version = 1;
COMMIT;
)";

std::int64_t checked_version(Database& database) {
  auto row = database.query("PRAGMA user_version");
  const std::int64_t version = row.next() ? row.integer(0) : 0;
  if (version <= current_version) return version;
  throw DatabaseError(
      fmt::format("it has format {}, from a newer gpusup, and this one reads format {}", version, current_version),
      false);
}

}  // namespace

std::filesystem::path history_file(const std::filesystem::path& state_folder) { return state_folder / "history.db"; }

Database open_for_writing(const std::filesystem::path& state_folder) {
  Database database(history_file(state_folder), true);
  const bool is_new = checked_version(database) == 0;
  database.script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256; PRAGMA journal_size_limit = "
      "4194304");
  if (is_new) database.script(tables);
  return database;
}

std::optional<Database> open_for_reading(const std::filesystem::path& state_folder) {
  std::error_code error;
  if (!std::filesystem::exists(history_file(state_folder), error) && !error) return std::nullopt;
  Database database(history_file(state_folder), false);
  return checked_version(database) == 0 ? std::nullopt : std::optional(std::move(database));
}

void prune(Database& database) {
  database.script(R"(
    DELETE FROM events WHERE rowid <= (SELECT max(rowid) FROM events) - 50000;
    DELETE FROM rates WHERE rowid <= (SELECT max(rowid) FROM rates) - 200000;
    DELETE FROM ledgers WHERE rowid <= (SELECT rowid FROM ledgers ORDER BY rowid DESC LIMIT 1 OFFSET 4096);
    DELETE FROM workers WHERE rowid <= (SELECT rowid FROM workers ORDER BY rowid DESC LIMIT 1 OFFSET 4096);
    DELETE FROM cards WHERE rowid <= (SELECT rowid FROM cards ORDER BY rowid DESC LIMIT 1 OFFSET 4096))");
}

}  // namespace gpusup::store
