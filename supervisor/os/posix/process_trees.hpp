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

/// A job's `stop`, in this platform's terms.
struct HowToStop {
  int signal = 0;
  bool whole_group = true;
  Duration timeout{};
};

struct Marker {
  std::uint32_t state_folder = 0;  ///< A fingerprint of its path.
  pid_t supervisor = 0;
  std::int64_t supervisor_start = 0;
  std::uint64_t child = 0;
  HowToStop stop;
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
  Members members(const std::string& tree);
  /// False if a process has died since the last refresh began. It may have forked first, so a tree that looks empty
  /// needs another look.
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] std::set<std::string> trees() const;
  void rename(const std::string& tree, const std::string& name);

 private:
  struct Known {
    ino_t inode = 0;
    std::int64_t start = 0;
    std::string tree;
    bool dead = false;
  };
  using KnownMap = std::map<pid_t, Known>;

  KnownMap::iterator forget(KnownMap::iterator known);
  void classify(pid_t pid, std::map<pid_t, ino_t>& fresh);

  FindRoot find_root_;
  KnownMap known_;
  std::set<std::pair<std::string, pid_t>> by_tree_;
  bool is_settled_ = true;
};

/// Gives each process of a tree one stop signal: first the program's own group, like Ctrl-C in a terminal, or the
/// program alone; the others only once the program is gone, since it may pass the signal on itself.
class TreeStop {
 public:
  TreeStop(pid_t leader, const HowToStop& how) : leader_(leader), how_(how) {}

  void signal_leader(const Members& members);
  /// Takes over from another process that had begun to stop these members.
  void assume_signalled(const Members& members);
  [[nodiscard]] bool has_signalled() const { return has_signalled_; }
  void change(const HowToStop& how) { how_ = how; }
  void force() { forced_ = true; }

  /// To be called again and again until no member is left.
  void advance(const Members& members);

 private:
  void note_deafness(const ProcessInfo& member);

  pid_t leader_;
  HowToStop how_;
  bool forced_ = false, has_signalled_ = false;
  std::set<pid_t> signalled_groups_;
  /// Those that ignored the signal before it was sent, as a shell's background commands do. Waiting for them would
  /// gain nothing, whereas one that ignores it only afterwards may be saving its work.
  std::set<pid_t> deaf_;
};

}  // namespace gpusup::os
