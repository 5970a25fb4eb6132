#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/time.hpp"

namespace gpusup::os {

/// Every process that gpusup starts has this variable, and its descendants inherit it. So a worker's processes can be
/// found without a record of pids, which could since have gone to strangers.
inline constexpr const char* marker_variable = "GPUSUP_LAUNCH";
inline constexpr const char* helper_marker = "helper";

struct Marker {
  std::uint32_t state_folder = 0;  ///< A fingerprint of its path.
  pid_t supervisor = 0;
  std::int64_t supervisor_start = 0;
  std::uint64_t child = 0;
  int signal = 0;
  Duration timeout{};
  std::string worker_key;

  static std::optional<Marker> parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

struct ProcessInfo {
  pid_t pid = 0, parent = 0, group = 0, session = 0;
  std::int64_t start = 0;  ///< With the pid, this names a process for good.
  std::int64_t ignored_signals = 0;
  Duration cpu_time{};
  bool dead = false;
};
using Members = std::vector<ProcessInfo>;

std::optional<ProcessInfo> read_process(pid_t pid);
std::optional<std::string> read_marker(pid_t pid);

/// The entries of a folder in /proc that are numbers, with their inodes.
std::vector<std::pair<pid_t, ino_t>> numbered_entries(const std::string& folder);

/// Sorts the machine's processes into trees, each known by its marker.
class ProcessTrees {
 public:
  /// Names the tree of a process whose parent is in none; empty if it is no concern of ours.
  using FindRoot = std::function<std::string(const ProcessInfo&)>;

  explicit ProcessTrees(FindRoot find_root) : find_root_(std::move(find_root)) {}

  /// Looks at each process once in its life, so a refresh costs little more than listing /proc.
  void refresh();
  [[nodiscard]] Members members(const std::string& tree) const;
  [[nodiscard]] std::set<std::string> trees() const;
  void rename(const std::string& tree, const std::string& name);

 private:
  struct Known {
    ino_t inode = 0;
    std::int64_t start = 0;
    std::string tree;
  };

  std::string classify(pid_t pid, std::map<pid_t, ino_t>& fresh);

  FindRoot find_root_;
  std::map<pid_t, Known> known_;
  std::multimap<std::string, pid_t> by_tree_;
};

/// Gives each process of a tree one stop signal: first the program's own group, like Ctrl-C in a terminal, and the
/// other groups only once the program is gone, since it may pass the signal on itself.
class TreeStop {
 public:
  TreeStop(pid_t leader, int signal) : leader_(leader), signal_(signal) {}

  void signal_leader();
  /// Takes over from another process that had begun to stop these members.
  void assume_signalled(const Members& members);
  [[nodiscard]] bool has_signalled() const { return !signalled_.empty(); }
  void change_signal(int signal) { signal_ = signal; }
  void force() { forced_ = true; }

  /// To be called again and again until no member is left.
  void advance(const Members& members);

 private:
  pid_t leader_;
  int signal_;
  bool forced_ = false;
  std::set<pid_t> signalled_;
};

}  // namespace gpusup::os
