#include "store/history.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "store/ledger_json.hpp"
#include "store/schema.hpp"

namespace gpusup::store {
namespace {

using Row = std::vector<Database::Parameter>;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_waiting_rows = 8192;

struct Batch {
  std::optional<std::vector<KnownCard>> cards;
  std::map<std::string, std::string> ledgers;
  std::map<std::string, WorkerMemory> workers;
  std::vector<Row> events, rates;
};

std::int64_t stored(Time time) { return time.time_since_epoch().count(); }

void write(Database& database, const Batch& batch) {
  using Parameter = Database::Parameter;
  database.script("BEGIN IMMEDIATE");
  for (const KnownCard& card : batch.cards.value_or(std::vector<KnownCard>{})) {
    database.run("REPLACE INTO cards VALUES (?, ?, ?, ?)",
                 {card.id, card.label, card.pci ? Parameter(card.pci->full()) : nullptr,
                  card.uuid ? Parameter(*card.uuid) : nullptr});
  }
  for (const auto& [key, json] : batch.ledgers) database.run("REPLACE INTO ledgers VALUES (?, ?)", {key, json});
  for (const auto& [key, memory] : batch.workers) {
    database.run(
        "REPLACE INTO workers VALUES (?, ?, ?, ?)",
        {key, std::int64_t{memory.restarts}, memory.stopped_until ? Parameter(stored(*memory.stopped_until)) : nullptr,
         memory.done_as ? Parameter(std::int64_t{*memory.done_as}) : nullptr});
  }
  for (const Row& event : batch.events) database.run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", event);
  for (const Row& rate : batch.rates) {
    database.run(
        "INSERT INTO rates VALUES (?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET sum = sum + excluded.sum, count = "
        "count + 1",
        rate);
  }
  prune(database);
  database.script("COMMIT");
}

}  // namespace

struct History::Shared {
  explicit Shared(std::filesystem::path path) : folder(std::move(path)) {}

  void add(std::vector<Row>& rows, Row row) {
    if (rows.size() < most_waiting_rows)
      rows.push_back(std::move(row));
    else
      ++dropped;
  }

  void flush() {
    // A restart makes several changes at once. They share a transaction, and the worker gets the CPU first.
    std::this_thread::sleep_for(5ms);
    std::unique_lock lock(mutex);
    Batch batch = std::exchange(waiting, {});
    flush_is_queued = false;
    writing_since = Clock::now();
    lock.unlock();
    const auto problem = try_writing(batch);
    lock.lock();
    writing_since.reset();
    error = problem;
    if (!error) return;
    if (!waiting.cards) waiting.cards = std::move(batch.cards);
    waiting.ledgers.merge(batch.ledgers);
    waiting.workers.merge(batch.workers);
    dropped += batch.events.size() + batch.rates.size();
  }

  std::optional<std::string> try_writing(const Batch& batch) try {
    if (refusal) return refusal;
    if (!database) database = open_for_writing(folder);
    write(*database, batch);
    return std::nullopt;
  } catch (const DatabaseError& failure) {
    database.reset();
    return failure.what();
  }

  const std::filesystem::path folder;
  std::optional<std::string> refusal;
  std::optional<Database> database;  ///< Touched only by the background thread.
  std::mutex mutex;
  Batch waiting;
  bool flush_is_queued = false;
  std::optional<Clock::time_point> writing_since;
  std::optional<std::string> error;
  std::size_t dropped = 0;
};

History::History(const std::filesystem::path& state_folder, const std::optional<std::string>& unreadable)
    : shared_(std::make_shared<Shared>(state_folder)) {
  std::error_code ignored;
  if (unreadable && std::filesystem::exists(history_file(state_folder), ignored)) shared_->refusal = unreadable;
}

History::~History() {
  background_.submit([shared = shared_] { shared->database.reset(); });
}

template <typename Change>
void History::change(Change apply) {
  const std::scoped_lock lock(shared_->mutex);
  apply(shared_->waiting);
  if (!std::exchange(shared_->flush_is_queued, true)) background_.submit([shared = shared_] { shared->flush(); });
}

void History::save_cards(const std::vector<KnownCard>& cards) {
  change([&](Batch& batch) { batch.cards = cards; });
}

void History::save_ledger(const std::string& key, const Ledger& ledger) {
  change([&](Batch& batch) { batch.ledgers[key] = encode_ledger(ledger); });
}

void History::save_worker(const std::string& key, const WorkerMemory& memory) {
  change([&](Batch& batch) { batch.workers[key] = memory; });
}

void History::add_event(const Note& note) {
  Row row{stored(note.at), note.kind, nullptr, nullptr, nullptr, nullptr, note.message};
  if (const auto& name = note.subject) {
    row = {stored(note.at), note.kind, name->job, name->device.id, name->device.label, std::int64_t{name->instance},
           note.message};
  }
  change([&](Batch& batch) { shared_->add(batch.events, std::move(row)); });
}

void History::add_rates(const std::vector<WorkerStatus>& workers, Time wall_time) {
  const std::int64_t hour = stored(std::chrono::floor<std::chrono::hours>(wall_time));
  change([&](Batch& batch) {
    for (const WorkerStatus& worker : workers) {
      const WorkerName& name = worker.name;
      if (!worker.rate || !worker.unit) continue;
      shared_->add(batch.rates, {hour, *worker.unit, name.job, name.device.id, name.device.label,
                                 std::int64_t{name.instance}, *worker.rate});
    }
  });
}

std::optional<std::string> History::trouble() const {
  const std::scoped_lock lock(shared_->mutex);
  const bool hangs = shared_->writing_since && Clock::now() - *shared_->writing_since > 5s;
  if (!shared_->error && !hangs) return std::nullopt;
  return fmt::format(
      "The history in {} is not being saved: {}. {} have been dropped, and what gpusup learns about tune settings "
      "is kept only in memory for now. The workers are not affected.",
      history_file(shared_->folder).string(), hangs ? "the disk does not answer" : *shared_->error,
      counted(shared_->dropped, "record"));
}

}  // namespace gpusup::store
