#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/job.hpp"
#include "os/loop.hpp"
#include "os/system.hpp"

namespace gpusup::os {

/// A program to start. It gets no input, and its stdout and stderr are captured together.
struct Command {
  Words argv;  ///< The first is the program's path.
  Variables env;
  Words hidden_env;
  std::string workdir;
  CpuSet cpus;  ///< Set before its first instruction; empty to inherit.
  Priority priority = Priority::inherit;
  bool use_pty = false;
  /// Set for a worker, whose whole process tree is followed, and is stopped cleanly even if gpusup is killed.
  /// Any other program simply dies with gpusup.
  std::optional<std::string> worker_key;
  Stop stop;
  bool may_leave_daemons = false;  ///< For one that is no worker: what it leaves running is left alone.
};

struct ChildEvents {
  std::function<void(std::string_view)> output;
  /// The program has ended, and what it printed has been delivered. Its descendants now get the stop signal.
  std::function<void(const Exit&)> ended;
  /// The last call: no descendant is left.
  Callback gone;
};

using ChildId = std::uint64_t;

struct Child {
  ChildId id;
  std::int64_t pid;
  std::optional<std::string> caveat;  ///< What could not be arranged, though the program runs.
};

/// Starts and follows every process that gpusup runs. There can be only one of these at a time.
/// Calls with the id of a child that is gone do nothing.
class Children {
 public:
  using LeftoverHandler = std::function<void(std::set<std::string> stopping, std::set<std::string> stuck)>;

  static std::unique_ptr<Children> create(Loop& loop);
  virtual ~Children() = default;

  /// Must come before the first worker. Stops what an earlier gpusup with this state folder left running, and
  /// reports those workers' keys, at least once.
  virtual void guard(const std::filesystem::path& state_folder, LeftoverHandler report) = 0;

  virtual Result<Child> start(const Command& command, ChildEvents events) = 0;

  /// Sends the stop signal, unless it has been sent.
  virtual void stop(ChildId id) = 0;
  virtual void kill(ChildId id) = 0;
  virtual void update(ChildId id, const CpuSet& cpus, const Stop& stop) = 0;

  /// The CPU time that each worker's live processes have used.
  virtual std::map<ChildId, Duration> cpu_times() = 0;
};

/// gpusup starts itself for some duties. If these arguments ask for one, does it and gives the exit status.
std::optional<int> run_internal_duty(const Words& argv);

}  // namespace gpusup::os
