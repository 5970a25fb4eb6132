#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "os/children.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/process_trees.hpp"

namespace gpusup::os {

struct Channel {
  Descriptor ours, theirs;
};

/// A pty or a pipe for a child's output. Our end never blocks.
Result<Channel> open_channel(bool use_pty);

struct SpawnOptions {
  int input = -1, output = -1;  ///< The null device where -1.
  int cgroup = -1;              ///< Its cgroup.procs, if it is to join one.
  std::string marker;           ///< The value of marker_variable.
  bool dies_with_us = false;
  std::string shown_name;  ///< Its argv[0], if not the program's path.
};

/// Starts the command as the leader of a new session, with no inherited descriptor, signal mask or ignored signal.
/// The caller reaps it.
Result<pid_t> spawn(const Command& command, const SpawnOptions& options);

/// Moves every thread of a running process.
void move_to_cpus(pid_t pid, const CpuSet& cpus);

std::optional<int> niceness_of(Priority priority);
HowToStop how_to(const Stop& stop);
Exit describe_exit(int wait_status);

/// The limit on open files from before gpusup raised its own.
rlimit inherited_file_limit();

}  // namespace gpusup::os
