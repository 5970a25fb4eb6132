#pragma once

#include <vector>

#include "os/children.hpp"
#include "os/windows/win32.hpp"

namespace gpusup::os {

struct Spawned {
  Handle job, process;
  Handle output;  ///< Our end, for overlapped reading.
  DWORD pid = 0;
};

/// Starts the command with a hidden console of its own, in a job that ends it when the last handle closes. It is
/// in the job, and on its CPUs, before its first instruction.
Result<Spawned> spawn(const Command& command);

void move_to_cpus(HANDLE job, const CpuSet& cpus);
/// The live processes of a job.
std::vector<DWORD> members_of(HANDLE job);
Exit describe_exit(DWORD code);

}  // namespace gpusup::os
