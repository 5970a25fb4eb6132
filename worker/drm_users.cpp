#include "worker/drm_users.hpp"

#include <fstream>
#include <map>
#include <mutex>
#include <sstream>

#include "model/time.hpp"

#include "worker/platform.hpp"

namespace gpusup::worker {
namespace {

namespace fs = std::filesystem;
using Users = std::map<std::string, std::vector<std::int64_t>>;

// Merely listing devices opens every card and takes a little memory on each.
constexpr double least_bytes_in_use = 32 << 20;
constexpr double least_nanoseconds_in_use = 1e8;

std::optional<std::string> card_in_use(const fs::path& fdinfo) {
  std::ifstream file(fdinfo);
  std::optional<std::string> card;
  bool in_use = false;
  for (std::string line; std::getline(file, line);) {
    std::string key, value, unit;
    std::istringstream(line) >> key >> value >> unit;
    const double amount = parse_number(value).value_or(0) * (unit == "KiB" ? 1 << 10 : unit == "MiB" ? 1 << 20 : 1);
    if (key == "drm-pdev:") card = value;
    if (key.starts_with("drm-engine-") && unit == "ns") in_use |= amount >= least_nanoseconds_in_use;
    if (key.starts_with("drm-memory-") || key.starts_with("drm-resident-")) in_use |= amount >= least_bytes_in_use;
  }
  return in_use ? card : std::nullopt;
}

// Processes come and go meanwhile, so no error here is worth more than skipping an entry.
template <typename Visit>
void for_each_entry(const fs::path& folder, Visit visit) {
  std::error_code error;
  for (fs::directory_iterator it(folder, error); it != fs::directory_iterator(); it.increment(error)) visit(it->path());
}

Users scan(const fs::path& proc) {
  Users users;
  for_each_entry(proc, [&](const fs::path& process) {
    const auto pid = parse_integer(process.filename().string());
    if (!pid) return;
    for_each_entry(process / "fd", [&](const fs::path& descriptor) {
      std::error_code ignored;
      if (!fs::read_symlink(descriptor, ignored).string().starts_with("/dev/dri/")) return;
      const auto card = card_in_use(process / "fdinfo" / descriptor.filename());
      if (const auto leader = leader_of(*pid); card && leader) users[*card].push_back(*leader);
    });
  });
  return users;
}

}  // namespace

std::vector<std::int64_t> drm_users(const fs::path& proc, const PciAddress& card) {
  // One scan serves every card for a while. Whoever finds another thread scanning goes without.
  static std::timed_mutex mutex;
  static Users users;
  static std::chrono::steady_clock::time_point due;
  const std::unique_lock lock(mutex, 200ms);
  if (!lock) return {};
  if (const auto now = std::chrono::steady_clock::now(); now >= due) {
    users = scan(proc);
    due = now + 5s;
  }
  return users[card.full()];
}

}  // namespace gpusup::worker
