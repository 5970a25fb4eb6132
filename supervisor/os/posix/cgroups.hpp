#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "os/children.hpp"
#include "os/posix/descriptor.hpp"

namespace gpusup::os {

/// The unit file sets this, to say that systemd has delegated the service's cgroup to it.
inline constexpr const char* delegation_variable = "GPUSUP_CGROUP_IS_DELEGATED";

/// A cgroup for each worker, below the delegated one. Its cpuset holds even if the worker sets its own affinity.
class Cgroups {
 public:
  /// Moves this process into a leaf, since only leaves may hold processes. Nothing if no cgroup is delegated.
  static std::optional<Cgroups> claim();
  /// From a process that systemd starts after the service has ended: kills what is left, and undoes claim().
  static void release();

  /// A process that writes "0" to the result joins the new cgroup.
  Descriptor create(ChildId child, const CpuSet& cpus);
  void set_cpus(ChildId child, const CpuSet& cpus) const;
  void kill(ChildId child) const;
  void remove(ChildId child);
  [[nodiscard]] std::optional<ChildId> owner_of(pid_t pid) const;

 private:
  explicit Cgroups(std::filesystem::path root) : root_(std::move(root)) {}
  [[nodiscard]] std::filesystem::path folder_of(ChildId child) const;

  std::filesystem::path root_;
  std::vector<ChildId> unwanted_;  ///< A cgroup is busy until its last process has been reaped.
};

}  // namespace gpusup::os
