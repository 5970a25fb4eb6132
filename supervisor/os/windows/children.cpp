#include "os/children.hpp"

#include <utility>

#include "os/windows/guard.hpp"
#include "os/windows/spawn.hpp"

namespace gpusup::os {
namespace {

class WindowsChildren : public Children {
 public:
  explicit WindowsChildren(Loop& loop) : loop_(loop) {}

  void guard(const std::filesystem::path& state_folder, LeftoverHandler report) override {
    guard_ = std::make_unique<GuardLink>(loop_, state_folder, std::move(report));
  }

  Result<Child> start(const Command& command, ChildEvents events) override {
    auto spawned = spawn(command);
    if (!spawned) return spawned.error();
    const ChildId id = ++last_id_;
    Followed& child =
        children_.try_emplace(id, loop_, *spawned, [this, id] { await_last_output(children_.at(id)); }).first->second;
    child.ward = {id, child.job.get(), child.output.get(), spawned->pid, command.stop.timeout};
    child.is_worker = command.worker_key.has_value();
    child.signal = command.stop.signal;
    child.cpus = command.cpus;
    child.events = std::move(events);
    tell_guard(child);
    listen(child);
    return Child{id, spawned->pid};
  }

  // Ctrl-C is the only request that Windows has for a console program, so it stands for every signal.
  void stop(ChildId id) override {
    if (!children_.contains(id)) return;
    Followed& child = children_.at(id);
    if (child.signal == StopSignal::kill) return kill(id);
    if (!std::exchange(child.ward.is_to_stop, true)) tell_guard(child);
  }

  void kill(ChildId id) override {
    if (children_.contains(id)) TerminateJobObject(children_.at(id).job.get(), 1);
  }

  void update(ChildId id, const CpuSet& cpus, const Stop& policy) override {
    if (!children_.contains(id)) return;
    Followed& child = children_.at(id);
    child.signal = policy.signal;
    if (std::exchange(child.ward.timeout, policy.timeout) != policy.timeout) tell_guard(child);
    if (std::exchange(child.cpus, cpus) != cpus) move_to_cpus(child.job.get(), cpus);
  }

  std::map<ChildId, Duration> cpu_times() override {
    constexpr LONGLONG ticks_per_millisecond = 10'000;
    std::map<ChildId, Duration> times;
    for (const auto& [id, child] : children_) {
      JOBOBJECT_BASIC_ACCOUNTING_INFORMATION used{};
      QueryInformationJobObject(child.job.get(), JobObjectBasicAccountingInformation, &used, sizeof used, nullptr);
      times[id] = Duration((used.TotalUserTime.QuadPart + used.TotalKernelTime.QuadPart) / ticks_per_millisecond);
    }
    return times;
  }

 private:
  struct Followed {
    Followed(Loop& loop, Spawned& spawned, Callback ended)
        : job(std::move(spawned.job)),
          output(loop, std::move(spawned.output)),
          process(loop, std::move(spawned.process), std::move(ended)),
          timer(loop) {}

    Handle job;
    Pipe output;
    ProcessWatch process;
    Timer timer;
    Ward ward;
    StopSignal signal = StopSignal::interrupt;
    CpuSet cpus;
    ChildEvents events;
    bool is_worker = false, output_has_ended = false, awaits_output = false;
  };

  void tell_guard(const Followed& child) {
    if (guard_ && child.is_worker) guard_->tell(child.ward);
  }

  void listen(Followed& child) {
    child.output.read([this, &child](std::string_view bytes) {
      child.output_has_ended = bytes.empty();
      if (bytes.empty()) return child.awaits_output ? await_last_output(child) : void();
      child.events.output(bytes);
      listen(child);
    });
  }

  // What it printed last may still be on its way. A descendant can keep the pipe open, so the end may never come.
  void await_last_output(Followed& child) {
    child.awaits_output = true;
    child.timer.after(child.output_has_ended ? 0ms : 200ms, [this, &child] {
      child.awaits_output = false;
      DWORD code = 0;
      GetExitCodeProcess(child.process.get(), &code);
      child.events.ended(describe_exit(code));
      sweep(child, 1ms);
    });
  }

  void sweep(Followed& child, Duration pause) {
    if (child.is_worker && !members_of(child.job.get()).empty()) {
      stop(child.ward.child);
      return child.timer.after(pause, [this, &child, pause] { sweep(child, std::min<Duration>(2 * pause, 1s)); });
    }
    child.ward.gone = true;
    tell_guard(child);
    children_.extract(child.ward.child).mapped().events.gone();
  }

  Loop& loop_;
  std::map<ChildId, Followed> children_;
  ChildId last_id_ = 0;
  std::unique_ptr<GuardLink> guard_;
};

}  // namespace

std::unique_ptr<Children> Children::create(Loop& loop) { return std::make_unique<WindowsChildren>(loop); }

}  // namespace gpusup::os
