#include "store/workdirs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/recall.hpp"

namespace gpusup::store {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const fs::path& folder) {
  std::set<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); it != fs::directory_iterator(); it.increment(error))
    entries.insert(it->path());
  return entries;
}

bool holds_something(const fs::path& folder) {
  std::error_code error;
  return fs::is_directory(folder, error) && !fs::is_empty(folder, error);
}

}  // namespace

std::vector<WorkerEntry> worker_entries(const fs::path& folder, const std::vector<KnownCard>& cards) {
  std::vector<WorkerEntry> entries;
  for (const fs::path& job : entries_of(folder)) {
    for (const fs::path& card : entries_of(job)) {
      for (const fs::path& entry : entries_of(card)) {
        const auto instance = static_cast<int>(parse_integer(entry.stem().string()).value_or(-1));
        entries.push_back({remembered_name(job.filename().string(), card.filename().string(), instance, cards), entry});
      }
    }
  }
  return entries;
}

Words unowned_directories(const fs::path& state_folder, const std::set<std::string>& owned) {
  Words unowned;
  for (const auto& [name, path] : worker_entries(state_folder / "work", {})) {
    if (!owned.contains(path.string()) && holds_something(path)) unowned.push_back(path.string());
  }
  return unowned;
}

Result<fs::path> find_directory(const fs::path& state_folder, const std::string& what,
                                const std::vector<KnownCard>& cards) {
  std::error_code ignored;
  if (fs::path(what).is_absolute() && fs::is_directory(what, ignored)) return fs::weakly_canonical(what, ignored);
  Words found;
  for (const auto& [name, path] : worker_entries(state_folder / "work", cards)) {
    if (!what.empty() && name.answers_to(what) && holds_something(path)) found.push_back(path.string());
  }
  if (found.size() == 1) return fs::path(found.front());
  if (found.empty())
    return Error{fmt::format("there is no work directory for `{}`", what), "Give one as `gpusup plan` lists it."};
  return Error{fmt::format("`{}` fits several directories", what), "Give one of: " + join(found, ", ")};
}

std::optional<Error> check_hand_over(const fs::path& from, const Launch& to, const std::string& config) {
  const auto holds = [](const fs::path& folder, const fs::path& other) {
    return std::ranges::mismatch(folder, other).in1 == folder.end();
  };
  if (holds(from, to.workdir) || holds(to.workdir, from)) {
    return Error{fmt::format("{} and {} are the same directory, or one lies in the other", from.string(), to.workdir),
                 "Nothing was moved."};
  }
  for (const fs::path& folder : {from, fs::path(to.workdir)}) {
    if (!holds(folder, config) && !holds(folder, to.job->program)) continue;
    return Error{fmt::format("{} holds the config or the program, so it must stay where it is", folder.string()),
                 "Nothing was moved. Stop the worker and copy the files by hand."};
  }
  return std::nullopt;
}

Result<std::string> hand_over(const fs::path& from, const fs::path& to) {
  std::error_code error;
  std::optional<fs::path> aside;
  fs::create_directories(to.parent_path(), error);
  const bool is_occupied = holds_something(to);
  if (is_occupied) {
    for (int n = 1; !aside || fs::exists(*aside, error); ++n) aside = fmt::format("{}-replaced-{}", to.string(), n);
    fs::rename(to, *aside, error);
  }
  // Only an empty directory can be left here, and Windows would not rename over it.
  if (!error && fs::is_directory(fs::symlink_status(to))) fs::remove(to, error);
  if (!error) fs::rename(from, to, error);
  if (!error) {
    return fmt::format("Moved {} to {}.{}", from.string(), to.string(),
                       aside ? fmt::format(" What was there is now in {}.", aside->string()) : "");
  }
  const Error problem{fmt::format("{} cannot be moved to {}: {}", from.string(), to.string(), error.message()),
                      "Nothing was moved. To leave it where it is, name it in the job's `workdir`."};
  if (aside) fs::rename(*aside, to, error);
  return problem;
}

}  // namespace gpusup::store
