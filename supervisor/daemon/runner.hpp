#pragma once

#include <functional>
#include <map>

#include "core/events.hpp"
#include "daemon/hooks.hpp"
#include "observe/lines.hpp"

namespace gpusup::daemon {

/// Carries out the core's effects on workers, and turns what they print and do into its events.
class Runner {
 public:
  Runner(Machine& machine, store::Logs& logs, Hooks& hooks, std::function<void(core::Event)> deliver,
         std::function<void(const Note&)> report)
      : machine_(machine), logs_(logs), hooks_(hooks), deliver_(std::move(deliver)), report_(std::move(report)) {}

  void carry_out(const core::effect::Spawn& spawn);
  void carry_out(const core::effect::Signal& signal);
  void carry_out(const core::effect::Kill& kill);
  void carry_out(const core::effect::Update& update);

  /// Measures each worker's share of a CPU since the last call.
  void sample_cpu();
  [[nodiscard]] std::optional<double> cpu_percent(std::int64_t pid) const;

  /// Whether any process of a worker or trial is using this directory, or is about to.
  [[nodiscard]] bool is_in_use(const std::string& workdir) const;

 private:
  struct Live {
    core::effect::Spawn spawn;
    std::string log, workdir;
    std::optional<os::Child> child;
    std::unique_ptr<os::Timer> deadline;
    observe::LineSplitter lines;
    std::optional<std::pair<std::chrono::steady_clock::time_point, Duration>> cpu_sample;
  };

  void prepare(core::RunId run);
  void start(core::RunId run, const Result<Words>& removed_locks);
  Result<os::Child> launch(Live& live);
  void fail_to_start(core::RunId run, const std::string& why);
  /// Empty `bytes` mean that no more will come for now, so a last line without an ending counts.
  void take_output(Live& live, std::string_view bytes);
  void log_remark(const Live& live, const std::string& remark);

  Machine& machine_;
  store::Logs& logs_;
  Hooks& hooks_;
  std::function<void(core::Event)> deliver_;
  std::function<void(const Note&)> report_;
  std::map<core::RunId, Live> live_;
  std::map<std::string, Time> killed_at_;  ///< By work directory, by the wall clock.
  std::map<std::int64_t, double> cpu_percent_;
  store::Background disk_;
};

}  // namespace gpusup::daemon
