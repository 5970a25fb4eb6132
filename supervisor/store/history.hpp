#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "model/snapshot.hpp"
#include "store/background.hpp"

namespace gpusup::store {

/// Writes the history behind the caller's back, so no call waits for the disk. While the disk refuses, the latest
/// state of each card, ledger and worker is kept for the next try; events and rates past a limit are dropped.
class History {
 public:
  /// With `unreadable`, the reason why an existing history could not be read, nothing is written over it.
  History(const std::filesystem::path& state_folder, const std::optional<std::string>& unreadable);
  ~History();

  void save_cards(const std::vector<KnownCard>& cards);
  void save_ledger(const std::string& key, const Ledger& ledger);
  void save_worker(const std::string& key, const WorkerMemory& memory);
  /// Its time must be by the wall clock.
  void add_event(const Note& note);
  /// Adds each worker's rate to its mean for this hour. Regular calls also retry what could not be written.
  void add_rates(const std::vector<WorkerStatus>& workers, Time wall_time);

  [[nodiscard]] std::optional<std::string> trouble() const;

 private:
  struct Shared;

  template <typename Change>
  void change(Change apply);

  std::shared_ptr<Shared> shared_;
  Background background_;
};

}  // namespace gpusup::store
