#include "os/posix/guard.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

namespace gpusup::os {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int supervisor = STDIN_FILENO;
constexpr Duration poll_interval = 20ms, time_to_die = 10s;

/// A tree that is being stopped.
struct Ending {
  TreeStop stop;
  Clock::time_point kill_at;

  [[nodiscard]] bool is_stuck() const { return Clock::now() > kill_at + time_to_die; }
};

bool has_lost_its_supervisor(const Marker& marker) {
  const auto process = read_process(marker.supervisor);
  return !process || process->dead || process->start != marker.supervisor_start;
}

class Guard {
 public:
  explicit Guard(const std::filesystem::path& state_folder)
      : folder_(fingerprint(state_folder.string())),
        lock_(open((state_folder / guard_lock_name).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0640)) {}

  void run() {
    // The guard of an earlier supervisor holds the lock until it has stopped that one's workers, unless it is frozen.
    for (const auto patience = Clock::now() + time_for_earlier_guard(); is_locked() && Clock::now() < patience;) {
      if (!serve(poll_interval)) return stop_wards();
    }
    for (const Marker& marker : orphaned()) begin_ending(marker.text(), 0, marker.stop);
    for (std::string reported = "?";;) {
      advance();
      if (const std::string report = describe_endings(); std::exchange(reported, report) != report) {
        send(supervisor, report.data(), report.size(), MSG_NOSIGNAL);
      }
      if (!serve(endings_.empty() ? -1ms : all_stuck() ? 1s : poll_interval)) return stop_wards();
    }
  }

 private:
  [[nodiscard]] bool is_locked() const {
    return lock_ && flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  }

  Duration time_for_earlier_guard() {
    Duration longest{};
    for (const Marker& marker : orphaned()) longest = std::max(longest, marker.stop.timeout);
    return longest + time_to_die;
  }

  std::vector<Marker> orphaned() {
    trees_.refresh();
    std::vector<Marker> markers;
    for (const auto& tree : trees_.trees()) {
      if (auto marker = Marker::parse(tree); marker && has_lost_its_supervisor(*marker))
        markers.push_back(std::move(*marker));
    }
    return markers;
  }

  // False once the supervisor is gone.
  bool serve(Duration timeout) {
    pollfd readable{.fd = supervisor, .events = POLLIN};
    if (poll(&readable, 1, static_cast<int>(timeout.count())) <= 0) return true;
    Ward ward;
    iovec body{&ward, sizeof ward};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t length = recvmsg(supervisor, &message, 0);
    // A supervisor that dies with a report unread shows as one reset, ahead of the messages that it had sent.
    if (length < 0 && errno == ECONNRESET) return true;
    if (length != sizeof ward) return false;
    wards_[ward.child] = ward;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
      int output = -1;
      std::memcpy(&output, CMSG_DATA(header), sizeof output);
      outputs_[ward.child] = Descriptor(output);
    }
    if (ward.gone) {
      wards_.erase(ward.child);
      outputs_.erase(ward.child);
    }
    return true;
  }

  [[nodiscard]] std::string find_root(const ProcessInfo& process) const {
    for (const auto& [child, ward] : wards_) {
      if (ward.leader != 0 && ward.leader == process.session) return ward.marker.data();
    }
    const std::string text = read_marker(process.pid).value_or("");
    const auto marker = Marker::parse(text);
    // This gpusup may itself have been started from inside a worker.
    const bool is_ours = process.pid == getpid() || process.pid == getppid();
    return marker && marker->state_folder == folder_ && !is_ours ? text : "";
  }

  Ending& begin_ending(const std::string& tree, pid_t leader, const HowToStop& how) {
    const Members members = trees_.members(tree);
    const auto eldest =
        std::ranges::min_element(members, {}, [](const ProcessInfo& p) { return std::pair(p.start, p.pid); });
    if (leader == 0 && eldest != members.end() && eldest->pid == eldest->session) leader = eldest->pid;
    return endings_.try_emplace(tree, Ending{{leader, how}, Clock::now() + how.timeout}).first->second;
  }

  void stop_wards() {
    // A worker that was being started just then needs a moment to show its marker.
    if (std::ranges::any_of(wards_, [](const auto& entry) { return entry.second.leader == 0; }))
      std::this_thread::sleep_for(poll_interval);
    trees_.refresh();
    for (const auto& [child, ward] : wards_) {
      Ending& ending = begin_ending(ward.marker.data(), ward.leader, ward.stop);
      if (ward.signalled) ending.stop.assume_signalled(trees_.members(ward.marker.data()));
    }
    for (advance(); !all_stuck(); advance()) discard_output(Clock::now() + poll_interval);
  }

  void advance() {
    if (!endings_.empty()) trees_.refresh();
    for (auto entry = endings_.begin(); entry != endings_.end();) {
      auto& [tree, ending] = *entry;
      const Members members = trees_.members(tree);
      if (Clock::now() >= ending.kill_at) ending.stop.force();
      ending.stop.advance(members);
      entry = members.empty() && trees_.is_settled() ? endings_.erase(entry) : std::next(entry);
    }
  }

  // A worker that prints while it saves its work must neither block nor die of a broken pipe.
  void discard_output(Clock::time_point until) {
    std::vector<pollfd> outputs;
    for (const auto& [child, output] : outputs_) outputs.push_back({.fd = output.get(), .events = POLLIN});
    while (Clock::now() < until) {
      poll(outputs.data(), outputs.size(), static_cast<int>(poll_interval.count()));
      for (pollfd& output : outputs) {
        std::array<char, 16384> discarded;
        if (output.revents != 0 && read(output.fd, discarded.data(), discarded.size()) <= 0) output.fd = -1;
      }
    }
  }

  [[nodiscard]] bool all_stuck() const {
    return std::ranges::all_of(endings_, [](const auto& entry) { return entry.second.is_stuck(); });
  }

  [[nodiscard]] std::string describe_endings() const {
    std::string report = "\n";
    for (const auto& [tree, ending] : endings_) {
      report += (ending.is_stuck() ? "!" : "+") + Marker::parse(tree).value_or(Marker{}).worker_key + "\n";
    }
    return report;
  }

  std::uint32_t folder_;
  Descriptor lock_;
  std::map<ChildId, Ward> wards_;
  std::map<ChildId, Descriptor> outputs_;
  std::map<std::string, Ending> endings_;
  ProcessTrees trees_{[this](const ProcessInfo& process) { return find_root(process); }};
};

}  // namespace

std::optional<int> run_internal_duty(const Words& argv) {
  if (argv != Words{guard_name}) return std::nullopt;
  prctl(PR_SET_NAME, guard_name);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
  Guard(variable("GPUSUP_STATE_DIR").value_or("")).run();
  return 0;
}

}  // namespace gpusup::os
