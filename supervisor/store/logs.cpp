#include "store/logs.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <mutex>
#include <utility>

namespace gpusup::store {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// The limit for one log keeps a flooding worker from crowding out the others.
constexpr std::size_t most_waiting_per_log = 2 << 20, most_waiting = 16 << 20;

// Windows cannot rename a file that a viewer holds open, so the older ones move only once that has worked.
std::error_code rotate(const fs::path& log, int files) {
  const fs::path full = fs::path(log) += ".full";
  std::error_code error, ignored;
  if (fs::rename(log, full, error); error) return error;
  // A lowered limit leaves older ones.
  for (int age = std::max(files - 1, 1); fs::remove(rotated(log, age), ignored);) ++age;
  for (int age = files - 1; age > 0; --age)
    fs::rename(age == 1 ? full : rotated(log, age - 1), rotated(log, age), ignored);
  fs::remove(full, ignored);
  return {};
}

// Opened anew each time, so that a log that the user deletes comes back, and no descriptor is held.
std::error_code write(const fs::path& log, std::string_view lines, const LogLimits& limits) {
  const auto limit = static_cast<std::size_t>(limits.bytes);
  while (!lines.empty()) {
    std::error_code absent;
    std::size_t size = fs::file_size(log, absent);
    if (absent) {
      size = 0;
      fs::create_directories(log.parent_path(), absent);
    }
    std::size_t length = lines.substr(0, limit - std::min(size, limit)).rfind('\n') + 1;
    if (length == 0 && size > 0) {
      const std::error_code error = rotate(log, limits.files);
      if (!error) continue;
      if (size + lines.size() > 2 * limit) return error;
      length = lines.size();
    }
    if (length == 0) length = std::min(lines.size(), limit);
    std::ofstream file(log, std::ios::binary | std::ios::app);
    if (!file.write(lines.data(), static_cast<std::streamsize>(length)).flush())
      return {errno, std::generic_category()};
    lines.remove_prefix(length);
  }
  return {};
}

}  // namespace

struct Logs::Shared {
  explicit Shared(fs::path path) : folder(std::move(path)) {}

  void drop(std::size_t bytes, std::string cause) {
    dropped += bytes;
    dropped_because = std::move(cause);
    dropped_at = Clock::now();
  }

  void flush() {
    std::unique_lock lock(mutex);
    const auto batch = std::exchange(waiting, {});
    const LogLimits current = limits;
    waiting_bytes = 0;
    for (const auto& [name, lines] : batch) {
      lock.unlock();
      const std::error_code error = write(folder / name, lines, current);
      lock.lock();
      if (error) drop(lines.size(), error.message());
    }
  }

  const fs::path folder;
  std::mutex mutex;
  LogLimits limits;
  std::map<std::string, std::string> waiting;
  std::size_t waiting_bytes = 0, dropped = 0;
  std::string dropped_because;
  Clock::time_point dropped_at;
};

std::string log_name(const WorkerName& name) { return name.key() + ".log"; }

fs::path rotated(const fs::path& log, int age) { return age == 0 ? log : fs::path(log) += "." + std::to_string(age); }

Logs::Logs(const fs::path& folder) : shared_(std::make_shared<Shared>(folder)) {}
Logs::~Logs() = default;

void Logs::set_limits(const LogLimits& limits) {
  const std::scoped_lock lock(shared_->mutex);
  shared_->limits = limits;
}

void Logs::append(const std::string& name, std::string_view lines) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->waiting.empty()) background_.submit([shared = shared_] { shared->flush(); });
  std::string& waiting = shared_->waiting[name];
  if (waiting.size() >= most_waiting_per_log || shared_->waiting_bytes >= most_waiting) {
    return shared_->drop(lines.size(), "the disk is slower than the output");
  }
  waiting += lines;
  shared_->waiting_bytes += lines.size();
}

std::optional<std::string> Logs::trouble() const {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->dropped == 0 || Clock::now() - shared_->dropped_at > 1h) return std::nullopt;
  return fmt::format("Log output is being dropped, {} KiB so far, in {}: {}. The workers are not affected.",
                     (shared_->dropped + 1023) / 1024, shared_->folder.string(), shared_->dropped_because);
}

}  // namespace gpusup::store
