#include "os/posix/process_trees.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "model/text.hpp"
#include "os/posix/descriptor.hpp"
#include "os/system.hpp"

namespace gpusup::os {

std::optional<Marker> Marker::parse(const std::string& text) {
  const Words parts = split(text, ':');
  std::array<std::int64_t, 7> numbers{};
  if (parts.size() != numbers.size() + 2 || parts[0] != "v1") return std::nullopt;
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers.at(i) = parse_integer(parts[i + 1]).value_or(0);
  return Marker{static_cast<std::uint32_t>(numbers[0]),
                static_cast<pid_t>(numbers[1]),
                numbers[2],
                static_cast<std::uint64_t>(numbers[3]),
                {static_cast<int>(numbers[4]), numbers[5] != 0, Duration(numbers[6])},
                parts.back()};
}

std::string Marker::text() const {
  return fmt::format("v1:{}:{}:{}:{}:{}:{:d}:{}:{}", state_folder, supervisor, supervisor_start, child, stop.signal,
                     stop.whole_group, stop.timeout.count(), worker_key);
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
  is_settled_ = true;
  auto listed = numbered_entries("/proc");
  std::ranges::sort(listed);
  std::map<pid_t, ino_t> fresh;
  auto known = known_.begin();
  for (const auto& [pid, inode] : listed) {
    while (known != known_.end() && known->first < pid) known = forget(known);
    if (known == known_.end() || known->first != pid) {
      fresh[pid] = inode;
    } else if (known->second.inode == inode || read_process(pid).value_or(ProcessInfo{}).start == known->second.start) {
      (known++)->second.inode = inode;
    } else {
      fresh[pid] = inode;
      known = forget(known);
    }
  }
  while (known != known_.end()) known = forget(known);
  while (!fresh.empty()) classify(fresh.begin()->first, fresh);
}

ProcessTrees::KnownMap::iterator ProcessTrees::forget(KnownMap::iterator known) {
  by_tree_.erase({known->second.tree, known->first});
  return known_.erase(known);
}

void ProcessTrees::classify(pid_t pid, std::map<pid_t, ino_t>& fresh) {
  const auto entry = fresh.extract(pid);
  if (!entry) return;
  const auto process = read_process(pid);
  if (process) classify(process->parent, fresh);
  const auto parent = process ? known_.find(process->parent) : known_.end();
  // One that died just now may have forked first, and one whose parent did is about to be adopted.
  if (!process || (parent != known_.end() ? parent->second.dead : process->parent > 1 && getsid(process->parent) < 0)) {
    is_settled_ = false;
    return;
  }
  std::string tree =
      parent != known_.end() && !parent->second.tree.empty() ? parent->second.tree : find_root_(*process);
  if (process->dead) is_settled_ = false;
  if (!tree.empty()) by_tree_.emplace(tree, pid);
  known_[pid] = {entry.mapped(), process->start, std::move(tree), process->dead};
}

Members ProcessTrees::members(const std::string& tree) {
  Members members;
  for (auto entry = by_tree_.lower_bound({tree, 0}); entry != by_tree_.end() && entry->first == tree; ++entry) {
    Known& known = known_.at(entry->second);
    const auto process = read_process(entry->second);
    if (process && !process->dead && process->start == known.start) {
      members.push_back(*process);
    } else if (!std::exchange(known.dead, true)) {
      is_settled_ = false;
    }
  }
  return members;
}

std::set<std::string> ProcessTrees::trees() const {
  std::set<std::string> names;
  for (const auto& [tree, pid] : by_tree_) names.insert(tree);
  return names;
}

void ProcessTrees::rename(const std::string& tree, const std::string& name) {
  for (auto entry = by_tree_.lower_bound({tree, 0}); entry != by_tree_.end() && entry->first == tree;
       entry = by_tree_.erase(entry)) {
    known_.at(entry->second).tree = name;
    by_tree_.emplace(name, entry->second);
  }
}

void TreeStop::note_deafness(const ProcessInfo& member) {
  if ((member.ignored_signals >> (how_.signal - 1) & 1) != 0) deaf_.insert(member.pid);
}

void TreeStop::signal_leader(const Members& members) {
  if (std::exchange(has_signalled_, true)) return;
  if (how_.whole_group) signalled_groups_.insert(leader_);
  for (const ProcessInfo& member : members) {
    if (signalled_groups_.contains(member.group)) note_deafness(member);
  }
  // A frozen process must run to act on the signal. It is woken first, since a SIGCONT that came late would cancel the
  // stop with which a crash handler or leak checker attaches to it on its way out, and hang it.
  kill(-leader_, SIGCONT);
  kill(how_.whole_group ? -leader_ : leader_, how_.signal);
}

void TreeStop::assume_signalled(const Members& members) {
  has_signalled_ = true;
  if (how_.whole_group) signalled_groups_.insert(leader_);
  if (std::ranges::count(members, leader_, &ProcessInfo::pid) > 0) return;
  for (const ProcessInfo& member : members) signalled_groups_.insert(member.group);
}

void TreeStop::advance(const Members& members) {
  if (!forced_ && std::ranges::count(members, leader_, &ProcessInfo::pid) > 0) return signal_leader(members);
  for (const ProcessInfo& member : members) {
    if (forced_ || signalled_groups_.contains(member.group)) continue;
    note_deafness(member);
    kill(member.pid, SIGCONT);
    kill(member.pid, how_.signal);
  }
  for (const ProcessInfo& member : members) signalled_groups_.insert(member.group);
  has_signalled_ |= !members.empty();
  if (forced_ || std::ranges::all_of(members, [&](const ProcessInfo& member) { return deaf_.contains(member.pid); })) {
    for (const ProcessInfo& member : members) kill(member.pid, SIGKILL);
  }
}

}  // namespace gpusup::os
