#include "os/posix/process_trees.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "model/text.hpp"
#include "os/posix/descriptor.hpp"
#include "os/system.hpp"

namespace gpusup::os {

std::optional<Marker> Marker::parse(const std::string& text) {
  const Words parts = split(text, ':');
  std::array<std::int64_t, 6> numbers{};
  if (parts.size() != numbers.size() + 2 || parts[0] != "v1") return std::nullopt;
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers.at(i) = parse_integer(parts[i + 1]).value_or(0);
  return Marker{static_cast<std::uint32_t>(numbers[0]),
                static_cast<pid_t>(numbers[1]),
                numbers[2],
                static_cast<std::uint64_t>(numbers[3]),
                static_cast<int>(numbers[4]),
                Duration(numbers[5]),
                parts.back()};
}

std::string Marker::text() const {
  return fmt::format("v1:{}:{}:{}:{}:{}:{}:{}", state_folder, supervisor, supervisor_start, child, signal,
                     timeout.count(), worker_key);
}

std::optional<ProcessInfo> read_process(pid_t pid) {
  const Descriptor file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> buffer{};
  if (read(file.get(), buffer.data(), buffer.size() - 1) <= 0) return std::nullopt;
  // The name before the last parenthesis may hold anything. Fields are numbered as in proc(5).
  const std::string_view text = buffer.data();
  const Words fields = split(text.substr(text.rfind(')') + 2), ' ');
  if (fields.size() < 32) return std::nullopt;
  const auto field = [&](std::size_t number) { return parse_integer(fields[number - 3]).value_or(0); };
  const auto id = [&](std::size_t number) { return static_cast<pid_t>(field(number)); };
  const std::int64_t ticks = field(14) + field(15) + field(16) + field(17);
  // A process whose first thread has ended shows as a zombie while its other threads work on.
  const bool dead = (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1;
  return ProcessInfo{pid, id(4), id(5), id(6), field(22), field(33), Duration(ticks * 1000 / sysconf(_SC_CLK_TCK)),
                     dead};
}

std::optional<std::string> read_marker(pid_t pid) {
  constexpr std::size_t largest_environment = 1 << 20;
  const auto environment = read_file(fmt::format("/proc/{}/environ", pid), largest_environment);
  const std::string prefix = std::string(marker_variable) + "=";
  for (const auto& entry : environment && *environment ? split(**environment, '\0') : Words{}) {
    if (entry.starts_with(prefix)) return entry.substr(prefix.size());
  }
  return std::nullopt;
}

std::vector<std::pair<pid_t, ino_t>> numbered_entries(const std::string& folder) {
  std::vector<std::pair<pid_t, ino_t>> entries;
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return entries;
  while (const dirent* entry = readdir(listing)) {
    if (const auto number = parse_integer(entry->d_name)) entries.emplace_back(*number, entry->d_ino);
  }
  closedir(listing);
  return entries;
}

// A reused pid gets a new inode in /proc, so an unchanged inode means an unchanged process.
void ProcessTrees::refresh() {
  const auto listed = numbered_entries("/proc");
  std::map<pid_t, ino_t> fresh(listed.begin(), listed.end());
  for (auto entry = known_.begin(); entry != known_.end();) {
    const auto current = fresh.find(entry->first);
    const auto is_same = [&] {
      return current->second == entry->second.inode ||
             read_process(entry->first).value_or(ProcessInfo{}).start == entry->second.start;
    };
    if (current != fresh.end() && is_same()) {
      (entry++)->second.inode = fresh.extract(current).mapped();
    } else {
      entry = known_.erase(entry);
    }
  }
  while (!fresh.empty()) classify(fresh.begin()->first, fresh);
  by_tree_.clear();
  for (const auto& [pid, known] : known_) {
    if (!known.tree.empty()) by_tree_.emplace(known.tree, pid);
  }
}

std::string ProcessTrees::classify(pid_t pid, std::map<pid_t, ino_t>& fresh) {
  const auto entry = fresh.extract(pid);
  if (!entry) return known_.contains(pid) ? known_[pid].tree : "";
  const auto process = read_process(pid);
  if (!process) return "";
  std::string tree = classify(process->parent, fresh);
  if (tree.empty()) tree = find_root_(*process);
  // A parent that died just now has left its child to be adopted, and to be seen in its new place next time.
  if (tree.empty() && process->parent > 1 && !known_.contains(process->parent)) return "";
  known_[pid] = {entry.mapped(), process->start, tree};
  return tree;
}

Members ProcessTrees::members(const std::string& tree) const {
  Members members;
  for (auto [entry, end] = by_tree_.equal_range(tree); entry != end; ++entry) {
    const auto process = read_process(entry->second);
    if (process && !process->dead && process->start == known_.at(entry->second).start) members.push_back(*process);
  }
  return members;
}

std::set<std::string> ProcessTrees::trees() const {
  std::set<std::string> names;
  for (const auto& [tree, pid] : by_tree_) names.insert(tree);
  return names;
}

void ProcessTrees::rename(const std::string& tree, const std::string& name) {
  while (auto entry = by_tree_.extract(tree)) {
    entry.key() = known_[entry.mapped()].tree = name;
    by_tree_.insert(std::move(entry));
  }
}

void TreeStop::signal_leader() {
  if (!signalled_.insert(leader_).second) return;
  kill(-leader_, signal_);
  // A frozen process can act on the signal only once it runs again.
  kill(-leader_, SIGCONT);
}

void TreeStop::assume_signalled(const Members& members) {
  signalled_.insert(leader_);
  if (std::ranges::count(members, leader_, &ProcessInfo::pid) > 0) return;
  for (const ProcessInfo& member : members) signalled_.insert(member.group);
}

void TreeStop::advance(const Members& members) {
  const bool leader_lives = std::ranges::count(members, leader_, &ProcessInfo::pid) > 0;
  // Shells start background commands with SIGINT ignored; waiting for those would gain nothing.
  const auto ignores = [&](const ProcessInfo& member) { return (member.ignored_signals >> (signal_ - 1) & 1) != 0; };
  if (forced_ || (!leader_lives && std::ranges::all_of(members, ignores))) {
    for (const ProcessInfo& member : members) kill(member.pid, SIGKILL);
    return;
  }
  if (leader_lives) return signal_leader();
  for (const ProcessInfo& member : members) {
    if (signalled_.contains(member.group)) continue;
    kill(member.pid, signal_);
    kill(member.pid, SIGCONT);
  }
  for (const ProcessInfo& member : members) signalled_.insert(member.group);
}

}  // namespace gpusup::os
