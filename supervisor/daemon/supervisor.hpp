#pragma once

#include <deque>
#include <filesystem>
#include <memory>

#include "control/protocol.hpp"
#include "core/state.hpp"
#include "daemon/clock.hpp"
#include "daemon/config_source.hpp"
#include "daemon/inventory.hpp"
#include "daemon/journal.hpp"
#include "daemon/probe.hpp"
#include "daemon/runner.hpp"
#include "daemon/sensor_feed.hpp"
#include "os/local_socket.hpp"
#include "report/table.hpp"
#include "store/history.hpp"

namespace gpusup::daemon {

/// Feeds the core its events and carries out its effects, on one event loop.
class Supervisor {
 public:
  struct Setup {
    std::filesystem::path state_folder;  ///< The caller holds its lock.
    LoadedConfig config;
    Topology topology;
    report::Screen errors;  ///< Where diagnostics go.
    bool summary_on_terminal = false;
    /// A service is given only its config's path. It never exits over a config, but runs the last good one, or idles.
    bool is_service = false;
    bool rivals_system_service = false;  ///< If that starts later, it is a problem to report.
  };

  explicit Supervisor(Setup setup);

  /// Returns the exit status, after shutdown.
  int run();

 private:
  using Respond = std::function<void(const control::Response&)>;

  /// A directory that waits for its new worker to stop.
  struct Move {
    std::filesystem::path from;
    std::string to;
    Respond respond;
  };

  Supervisor(Setup& setup, const Result<Memory>& memory);

  // supervisor.cpp
  void deliver(core::Event event);
  void carry_out(const core::Effect& effect);
  void record(Note note);
  void wake_at(Time time);
  void probe();
  void take_probe(Result<std::vector<Platform>> platforms);
  std::vector<Launch> plan(const Config& config, Diagnostics& diagnostics) const;
  void adopt(std::vector<Launch> launches, const Diagnostics& diagnostics, bool is_reload);
  void replan();
  void shut_down();
  void beat();
  Snapshot snapshot();

  // unattended.cpp
  void load_at_boot();
  void fall_back_from(const Diagnostics& diagnostics);
  void retry_broken_config();
  void use(LoadedConfig loaded);

  // requests.cpp
  void answer(const control::Request& request, const Respond& respond);
  control::Response reload(const report::Screen& screen);
  control::Response command(core::event::Commanded::Verb verb, const control::Request& request);
  void move(const control::Request& request, const Respond& respond);
  void finish_moves();

  std::filesystem::path state_folder_;
  std::shared_ptr<const Config> config_;
  report::Screen errors_;
  bool summary_on_terminal_, is_service_, rivals_system_service_;
  Clock clock_;
  core::State state_;
  Inventory inventory_;

  Machine machine_;
  Journal journal_;
  store::Logs logs_;
  store::History history_;
  Hooks hooks_;
  Runner runner_;
  Prober prober_{machine_};
  SensorFeed sensors_;
  std::unique_ptr<os::LocalServer> server_;
  os::Timer tick_{machine_.loop}, beat_{machine_.loop};

  std::deque<core::Event> events_;
  bool is_delivering_ = false, has_planned_ = false;
  Time next_tick_ = never, next_summary_, next_rates_, next_config_retry_;
  Duration summary_interval_ = Clock::beat;
  Words plan_problems_, plan_notices_, unowned_;
  std::optional<std::string> refused_reload_, broken_config_;
  store::ConfigFiles config_files_;
  store::Background config_copier_;
  std::vector<Move> moves_;
  int exit_status_ = control::success;
};

}  // namespace gpusup::daemon
