#pragma once

#include <array>
#include <filesystem>
#include <map>

#include "os/children.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/process_trees.hpp"

/// The guard is a second, idle process that outlives a killed supervisor just long enough to stop its workers
/// cleanly. The kernel's parent-death signal could not do that: it reaches no grandchild, enforces no timeout, and
/// would be a second signal for a worker that was already stopping.
namespace gpusup::os {

/// Has no "gpusup" in it, so that `pkill -9 gpusup` leaves the guard to do its work.
inline constexpr const char* guard_name = "worker-guard";

inline constexpr const char* guard_lock_name = "guard.lock";

/// What the guard knows of one worker. A copy of the worker's output descriptor travels with the first message.
struct Ward {
  ChildId child = 0;
  pid_t leader = 0;  ///< 0 before it has started and after it has ended.
  HowToStop stop;
  bool signalled = false, gone = false;
  std::array<char, 256> marker{};
};

/// The supervisor's end. It replaces a guard that has died or stopped listening.
class GuardLink {
 public:
  GuardLink(Loop& loop, std::filesystem::path state_folder, Children::LeftoverHandler report);
  ~GuardLink();

  /// `output` must stay open until the ward is gone.
  void tell(const Ward& ward, int output);
  [[nodiscard]] bool is(pid_t pid) const { return pid == pid_; }
  /// For every child that has been reaped.
  void note_reaped(pid_t pid);

 private:
  void start();
  void listen();
  void send(const Ward& ward, int output);

  Loop& loop_;
  std::filesystem::path state_folder_;
  Children::LeftoverHandler report_;
  Timer retry_;
  pid_t pid_ = 0;
  std::unique_ptr<Watch> socket_;
  std::map<ChildId, std::pair<Ward, int>> wards_;
};

}  // namespace gpusup::os
