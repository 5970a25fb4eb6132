#include "os/posix/cgroups.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace gpusup::os {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> cgroup_of(pid_t pid) {
  const auto listing = read_file(fmt::format("/proc/{}/cgroup", pid), 4096);
  // Any other line comes from a machine whose controllers are on version 1.
  if (!listing || !*listing || !(*listing)->starts_with("0::/")) return std::nullopt;
  return fs::path("/sys/fs/cgroup") / trim(std::string_view(**listing).substr(4));
}

std::optional<fs::path> delegated_cgroup() {
  return variable(delegation_variable) ? cgroup_of(getpid()) : std::nullopt;
}

bool write_to(const fs::path& file, std::string_view text) {
  const Descriptor descriptor(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  return write(descriptor.get(), text.data(), text.size()) >= 0;
}

std::string worker_prefix() { return fmt::format("worker-{}-", getpid()); }

}  // namespace

std::optional<Cgroups> Cgroups::claim() {
  const auto root = delegated_cgroup();
  if (!root) return std::nullopt;
  std::error_code ignored;
  fs::create_directory(*root / "supervisor", ignored);
  if (!write_to(*root / "supervisor/cgroup.procs", "0")) return std::nullopt;
  // A user's own services usually get no cpuset controller; killing works without it.
  write_to(*root / "cgroup.subtree_control", "+cpuset");
  return Cgroups(*root);
}

void Cgroups::release() {
  const auto own = delegated_cgroup();
  if (!own) return;
  const fs::path root = own->filename() == ".control" ? own->parent_path() : *own;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root, ignored)) {
    if (entry.path() != *own) write_to(entry.path() / "cgroup.kill", "1");
  }
  // While a controller is on, a worker that will not die would keep systemd from ever starting the service again.
  write_to(root / "cgroup.subtree_control", "-cpuset");
}

fs::path Cgroups::folder_of(ChildId child) const { return root_ / (worker_prefix() + std::to_string(child)); }

Descriptor Cgroups::create(ChildId child, const CpuSet& cpus) {
  std::error_code ignored;
  fs::create_directory(folder_of(child), ignored);
  set_cpus(child, cpus);
  return Descriptor(open((folder_of(child) / "cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
}

void Cgroups::set_cpus(ChildId child, const CpuSet& cpus) const {
  write_to(folder_of(child) / "cpuset.cpus", format_cpus(cpus));
}

void Cgroups::kill(ChildId child) const { write_to(folder_of(child) / "cgroup.kill", "1"); }

void Cgroups::remove(ChildId child) {
  kill(child);
  unwanted_.push_back(child);
  std::erase_if(unwanted_, [&](ChildId id) { return rmdir(folder_of(id).c_str()) == 0 || errno != EBUSY; });
}

std::optional<ChildId> Cgroups::owner_of(pid_t pid) const {
  const auto cgroup = cgroup_of(pid);
  const std::string name = cgroup && cgroup->parent_path() == root_ ? cgroup->filename().string() : "";
  return name.starts_with(worker_prefix()) ? parse_integer(name.substr(worker_prefix().size())) : std::nullopt;
}

}  // namespace gpusup::os
