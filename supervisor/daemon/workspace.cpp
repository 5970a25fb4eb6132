#include "daemon/workspace.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "os/system.hpp"

namespace gpusup::daemon {
namespace {

namespace fs = std::filesystem;

// Replaced in one step and only when it differs, because another worker's loader may be reading it.
bool list_driver(const fs::path& folder, const std::string& library) {
  const fs::path file = folder / "driver.icd", draft = folder / "driver.new";
  const std::string wanted = library + "\n";
  if (const auto present = os::read_file(file, wanted.size() + 1); present && *present == wanted) return true;
  std::error_code error;
  fs::create_directories(folder, error);
  if (!(std::ofstream(draft) << wanted << std::flush)) return false;
  fs::rename(draft, file, error);
  return !error;
}

std::optional<Error> prepare_folders(const Launch& launch, bool is_trial) {
  const fs::path folder = is_trial ? launch.scratch : launch.workdir;
  std::error_code error;
  if (is_trial) fs::remove_all(folder, error);
  if (fs::create_directories(folder, error); error) {
    return Error{fmt::format("the directory {} cannot be made: {}", folder.string(), error.message())};
  }
  if (!launch.icd_folder.empty() && !list_driver(launch.icd_folder, launch.name.device.library)) {
    return Error{fmt::format("nothing can be written in {}", launch.icd_folder),
                 "Free some space, or set `isolate: false` on the job"};
  }
  return std::nullopt;
}

Words remove_stale_locks(const Launch& launch, Time older_than) {
  Words removed;
  for (const auto& name : launch.job->locks) {
    const fs::path file = fs::path(launch.workdir) / name;
    std::error_code error;
    const auto written = fs::last_write_time(file, error);
    if (!error && std::chrono::file_clock::to_sys(written) <= older_than && fs::remove(file, error))
      removed.push_back(name);
  }
  return removed;
}

}  // namespace

Result<Words> prepare_workspace(const Launch& launch, bool is_trial, Time locks_stale_before) {
  if (auto error = prepare_folders(launch, is_trial)) return std::move(*error);
  return is_trial ? Words{} : remove_stale_locks(launch, locks_stale_before);
}

}  // namespace gpusup::daemon
