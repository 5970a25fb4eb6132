#include "os/children.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "os/posix/cgroups.hpp"
#include "os/posix/guard.hpp"
#include "os/posix/spawn.hpp"

namespace gpusup::os {
namespace {

// The tree of orphans that cleared their environment and left their session, so that nothing says whose they are.
constexpr const char* strays = "stray";

// After this much from one child, the others get their turn.
constexpr std::size_t most_per_turn = 1 << 16, most_at_exit = 1 << 20;

class PosixChildren : public Children {
 public:
  explicit PosixChildren(Loop& loop)
      : loop_(loop), child_ended_(loop, SIGCHLD, [this] { reap(); }), sweep_timer_(loop) {
    // Orphans then come to us instead of init, so every descendant of a worker stays below us.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
  }

  PosixChildren(const PosixChildren&) = delete;
  PosixChildren& operator=(const PosixChildren&) = delete;

  ~PosixChildren() override {
    for (const auto& [id, child] : children_) {
      if (!child.is_worker && !child.ended) ::kill(-child.pid, SIGKILL);
    }
  }

  void guard(const std::filesystem::path& state_folder, LeftoverHandler report) override {
    marker_ = {fingerprint(state_folder.string()), getpid(), read_process(getpid()).value_or(ProcessInfo{}).start};
    cgroups_ = Cgroups::claim();
    guard_ = std::make_unique<GuardLink>(loop_, state_folder, std::move(report));
  }

  Result<Child> start(const Command& command, ChildEvents events) override {
    auto channel = open_channel(command.use_pty);
    if (!channel) return channel.error();
    Followed child{.id = ++last_id_,
                   .is_worker = command.worker_key.has_value(),
                   .may_leave_daemons = command.may_leave_daemons,
                   .policy = command.stop,
                   .cpus = command.cpus,
                   .events = std::move(events),
                   .output = std::make_unique<Watch>(loop_, std::move(channel->ours))};
    child.marker = child.is_worker ? marker_for(child.id, command) : helper_marker;
    // The guard hears of it first, so that there is no moment at which a worker could be left behind.
    tell_guard(child);
    const Descriptor cgroup = cgroups_ && child.is_worker ? cgroups_->create(child.id, command.cpus) : Descriptor();
    const auto pid = spawn(command, {.output = channel->theirs.get(),
                                     .cgroup = cgroup.get(),
                                     .marker = child.marker,
                                     .dies_with_us = !child.is_worker});
    if (!pid) {
      release(child);
      return pid.error();
    }
    child.pid = *pid;
    child.stop = {*pid, how_to(command.stop)};
    tell_guard(child);
    by_pid_[*pid] = child.id;
    listen(children_.emplace(child.id, std::move(child)).first->second);
    const auto niceness = niceness_of(command.priority);
    const bool refused = niceness && getpriority(PRIO_PROCESS, static_cast<id_t>(*pid)) > *niceness;
    return Child{last_id_, *pid,
                 refused ? std::optional<std::string>("its `priority` cannot be raised without root or CAP_SYS_NICE")
                         : std::nullopt};
  }

  void stop(ChildId id) override {
    Followed* child = find(id);
    if (child == nullptr || child->ended) return;
    trees_.refresh();
    child->stop.signal_leader(trees_.members(child->marker));
    tell_guard(*child);
  }

  void kill(ChildId id) override {
    Followed* child = find(id);
    if (child == nullptr) return;
    child->stop.force();
    if (!child->ended) ::kill(-child->pid, SIGKILL);
    if (!child->is_worker) return;
    if (cgroups_) cgroups_->kill(id);
    trees_.refresh();
    child->stop.advance(trees_.members(child->marker));
  }

  void update(ChildId id, const CpuSet& cpus, const Stop& policy) override {
    Followed* child = find(id);
    if (child == nullptr) return;
    if (std::exchange(child->policy, policy) != policy) {
      child->stop.change(how_to(policy));
      tell_guard(*child);
    }
    if (std::exchange(child->cpus, cpus) == cpus) return;
    if (cgroups_) cgroups_->set_cpus(id, cpus);
    trees_.refresh();
    for (const ProcessInfo& member : trees_.members(child->marker)) move_to_cpus(member.pid, cpus);
  }

  std::map<ChildId, Duration> cpu_times() override {
    trees_.refresh();
    std::map<ChildId, Duration> times;
    for (const auto& [id, child] : children_) {
      for (const ProcessInfo& member : child.is_worker ? trees_.members(child.marker) : Members{})
        times[id] += member.cpu_time;
    }
    return times;
  }

 private:
  struct Followed {
    ChildId id;
    bool is_worker, may_leave_daemons;
    Stop policy;
    CpuSet cpus;
    ChildEvents events;
    std::unique_ptr<Watch> output;
    std::string marker;
    pid_t pid = 0;
    TreeStop stop{0, {}};
    bool ended = false;
  };

  Followed* find(ChildId id) {
    const auto found = children_.find(id);
    return found == children_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::string marker_for(ChildId id, const Command& command) const {
    Marker marker = marker_;
    marker.child = id;
    marker.stop = how_to(command.stop);
    marker.worker_key = command.worker_key.value_or("");
    return marker.text();
  }

  void release(const Followed& child) {
    tell_guard(child, true);
    if (cgroups_ && child.is_worker) cgroups_->remove(child.id);
  }

  void tell_guard(const Followed& child, bool gone = false) {
    if (!guard_ || !child.is_worker) return;
    Ward ward{child.id, child.ended ? 0 : child.pid, how_to(child.policy), child.stop.has_signalled(), gone};
    child.marker.copy(ward.marker.data(), ward.marker.size() - 1);
    guard_->tell(ward, child.output->get());
  }

  [[nodiscard]] std::string find_root(const ProcessInfo& process) const {
    if (process.parent != getpid()) return "";
    if (const auto owner = cgroups_ ? cgroups_->owner_of(process.pid) : std::nullopt;
        owner && children_.contains(*owner))
      return children_.at(*owner).marker;
    for (const auto& [id, child] : children_) {
      if (child.pid == process.session) return child.marker;
    }
    // A shell that ends with `exec gpusup` leaves its own children to us, and they are in our session.
    if (process.session == getsid(0) || process.start < marker_.supervisor_start || (guard_ && guard_->is(process.pid)))
      return helper_marker;
    // A stray that we could not end would only leave some worker stuck.
    return read_marker(process.pid).value_or(::kill(process.pid, 0) == 0 ? strays : helper_marker);
  }

  void listen(Followed& child) {
    child.output->when_readable([this, &child] {
      if (deliver_output(child, most_per_turn)) listen(child);
    });
  }

  // False at the end of the output.
  bool deliver_output(Followed& child, std::size_t limit) {
    for (std::size_t delivered = 0; delivered < limit;) {
      std::size_t filled = 0;
      ssize_t length = 0;
      while (filled < buffer_.size() &&
             (length = read(child.output->get(), &buffer_[filled], buffer_.size() - filled)) > 0) {
        filled += static_cast<std::size_t>(length);
      }
      const bool more_to_come = length > 0 || (length < 0 && (errno == EAGAIN || errno == EINTR));
      if (filled > 0) child.events.output({buffer_.data(), filled});
      if (length <= 0) return more_to_come;
      delivered += filled;
    }
    return true;
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (guard_) guard_->note_reaped(pid);
      const auto entry = by_pid_.extract(pid);
      if (!entry) continue;
      Followed& child = children_.at(entry.mapped());
      child.ended = true;
      ending_.push_back(child.id);
      deliver_output(child, most_at_exit);
      child.events.ended(describe_exit(status));
    }
    sweep(1ms);
  }

  // Sees to the descendants of programs that have ended.
  void sweep(Duration pause) {
    const auto has_descendants = [&](ChildId id) {
      return children_.at(id).is_worker || children_.at(id).may_leave_daemons;
    };
    if (std::ranges::any_of(ending_, has_descendants)) trees_.refresh();
    for (const ChildId id : std::exchange(ending_, {})) {
      Followed& child = children_.at(id);
      if (has_descendants(id)) trees_.rename(strays, child.marker);
      const Members members = child.is_worker ? trees_.members(child.marker) : Members{};
      if (members.empty() && (trees_.is_settled() || !child.is_worker)) {
        deliver_output(child, most_at_exit);
        release(child);
        children_.extract(id).mapped().events.gone();
      } else {
        child.stop.advance(members);
        tell_guard(child);
        ending_.push_back(id);
      }
    }
    if (!ending_.empty()) sweep_timer_.after(pause, [this, pause] { sweep(std::min<Duration>(2 * pause, 1s)); });
  }

  Loop& loop_;
  SignalWatch child_ended_;
  Timer sweep_timer_;
  std::map<ChildId, Followed> children_;
  std::map<pid_t, ChildId> by_pid_;
  std::vector<ChildId> ending_;
  ChildId last_id_ = 0;
  Marker marker_;
  std::optional<Cgroups> cgroups_;
  std::unique_ptr<GuardLink> guard_;
  ProcessTrees trees_{[this](const ProcessInfo& process) { return find_root(process); }};
  std::string buffer_ = std::string(most_per_turn, '\0');
};

}  // namespace

std::unique_ptr<Children> Children::create(Loop& loop) { return std::make_unique<PosixChildren>(loop); }

}  // namespace gpusup::os
