#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <thread>

#include "cli/commands.hpp"
#include "os/system.hpp"
#include "report/json.hpp"
#include "store/log_reader.hpp"
#include "store/recall.hpp"
#include "store/workdirs.hpp"

namespace gpusup::cli {
namespace {

std::string local_time(Time time) { return format_time(time + os::utc_offset(time)); }

/// The logs of the workers that a user asked for, merged by time.
class LogSet {
 public:
  explicit LogSet(const Options& options) : options_(options) {}

  [[nodiscard]] bool empty() const { return readers_.empty(); }

  void find_new_logs() {
    const auto memory = store::recall(options_.state_folder);
    for (const auto& [name, path] :
         store::worker_entries(options_.state_folder / "logs", memory ? memory->cards : std::vector<KnownCard>{})) {
      if (path.extension() == ".log" && name.answers_to(options_.what))
        readers_.try_emplace(path, name.id(), store::LogReader(path));
    }
  }

  template <typename Read>
  std::string collect(Read read) {
    constexpr std::size_t stamp_length = 20;
    Words lines;
    for (auto& [path, entry] : readers_) {
      for (std::string& line : read(entry.second)) {
        if (readers_.size() > 1) line.insert(std::min(stamp_length, line.size()), entry.first + " | ");
        lines.push_back(printable(line));
      }
    }
    std::ranges::stable_sort(lines, {}, [](std::string_view line) { return line.substr(0, stamp_length); });
    return report::text_of(lines);
  }

 private:
  const Options& options_;
  std::map<std::filesystem::path, std::pair<std::string, store::LogReader>> readers_;
};

int nothing_recorded(std::string_view kind, const Options& options) {
  if (options.what.empty())
    return print({.err = fmt::format("There are no {} in {} yet.\n", kind, printable(options.state_folder.string()))});
  return fail(control::misuse, {fmt::format("there are no {} for `{}`", kind, options.what),
                                "Give a job, a device or a worker id as `gpusup status` shows it."});
}

template <typename Item, typename Describe>
int list(const Result<std::vector<Item>>& items, std::string_view kind, const Options& options,
         std::string (*to_json)(const std::vector<Item>&), Describe describe) {
  if (!items) return fail(control::trouble, items.error());
  if (options.json) return print({.out = to_json(*items)});
  if (items->empty() && options.lines > 0) return nothing_recorded(kind, options);
  Words lines;
  for (const Item& item : *items) lines.push_back(printable(describe(item)));
  return print({.out = report::text_of(lines)});
}

}  // namespace

int logs(const Options& options) {
  LogSet set(options);
  set.find_new_logs();
  if (set.empty() && (!options.follow || !options.what.empty())) return nothing_recorded("logs", options);
  int status = print({.out = set.collect([&](store::LogReader& reader) { return reader.tail(options.lines); })});
  for (int round = 1; options.follow && status == control::success; ++round) {
    std::this_thread::sleep_for(100ms);
    if (round % 20 == 0) set.find_new_logs();
    status = print({.out = set.collect(std::mem_fn(&store::LogReader::more))});
  }
  return status;
}

int events(const Options& options) {
  return list(store::recall_events(options.state_folder, options.what, options.lines), "events", options,
              report::events_json, [](const StoredEvent& event) {
                return fmt::format("{}  {:<10}  {}{}", local_time(event.at), event.kind,
                                   event.about == "rig" ? "" : event.about + " ", event.message);
              });
}

int rates(const Options& options) {
  return list(store::recall_rates(options.state_folder, options.what, options.lines), "rates", options,
              report::rates_json, [](const HourlyRate& rate) {
                return fmt::format("{}  {}  {}", local_time(rate.hour).substr(0, 16), rate.worker,
                                   format_rate(rate.mean, rate.unit));
              });
}

}  // namespace gpusup::cli
