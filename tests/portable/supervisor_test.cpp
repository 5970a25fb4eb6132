// The real programs, driven in the same way on Linux and on Windows, on a CPU device.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "daemon/errand.hpp"
#include "support/files.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class AnyPlatform : public ::testing::Test {
 protected:
  AnyPlatform() {
    fs::create_directories(folder);
    fs::copy_file(*os::find_program(DOUBLES_DIR "/scripted-worker"), folder / "wörker 1.exe");
    machine.children->guard(folder, [](const auto&, const auto&) {});
  }

  void TearDown() override {
    if (supervisor) stop();
    if (HasFailure()) fmt::print("The supervisor said:\n{}\n", said);
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  void configure(const std::string& steps, const std::string& keys = "") const {
    write_text(folder / "gpusup.yaml",
               fmt::format("jobs:\n  j:\n    command: ['./wörker 1.exe', {}]\n    devices: {{type: cpu}}\n"
                           "    throughput: {{pattern: 'speed (\\S+)', unit: MH/s}}\n    {}\n",
                           steps, replace_all(keys, "\n", "\n    ")));
  }

  [[nodiscard]] os::Command command(Words arguments) const {
    arguments.insert(arguments.begin(),
                     {*os::find_program(BIN_DIR "/gpusup"), "--state-dir", (folder / "state").string()});
    return {.argv = arguments,
            .env = {{"LSAN_OPTIONS", "suppressions='" SOURCE_DIR "/tests/support/driver_leaks.txt'"}},
            .workdir = folder.string()};
  }

  daemon::ErrandResult gpusup(const Words& arguments) {
    daemon::ErrandResult result;
    daemon::run_errand(
        machine, command(arguments), 1min, [&](const daemon::ErrandResult& r) { result = r; },
        [&] { machine.loop.stop(); });
    machine.loop.run();
    return result;
  }

  void start() {
    os::Command run = command({"run"});
    run.worker_key = "supervisor";
    run.stop.whole_group = false;
    exit.reset();
    const auto started = machine.children->start(
        run, {[&](std::string_view bytes) { said += bytes; }, [&](const Exit& how) { exit = how; }, [] {}});
    if (!started) throw std::runtime_error(started.error().text());
    supervisor = *started;
  }

  void stop() {
    machine.children->stop(std::exchange(supervisor, std::nullopt)->id);
    EXPECT_TRUE(eventually([&] { return gpusup({"status"}).exit.code == 3 && exit; }));
    EXPECT_TRUE(exit && exit->succeeded());
  }

  json await_worker(const std::function<bool(json&)>& test) {
    json worker;
    const auto passes = [&] {
      json status = json::parse(gpusup({"status", "--json"}).output, nullptr, false);
      return status.is_object() && !(worker = status["workers"][0]).is_null() && test(worker);
    };
    if (!eventually(passes)) throw std::runtime_error("the worker never got there: " + worker.dump(1));
    return worker;
  }

  json await_rate(const json& earlier = {}) {
    return await_worker(
        [&](json& w) { return w["rate"].is_number() && (earlier.is_null() || w["restarts"] != earlier["restarts"]); });
  }

  static Words lines_in(const json& worker, const char* file) {
    return read_lines(fs::path(worker["workdir"].get<std::string>()) / file);
  }

  fs::path folder = fs::temp_directory_path() / fmt::format("gpusup тест {}", std::random_device()());
  daemon::Machine machine;
  std::optional<os::Child> supervisor;
  std::optional<Exit> exit;
  std::string said;
};

TEST_F(AnyPlatform, ArgumentsArriveAsTypedOnThePlannedCpu) {
  configure(R"(cpus, 'rate:5', 'a b', 'say "hi"', '"', 'C:\dir with space\', '\\"x', '', 'żółw')");
  start();
  json worker = await_rate();
  EXPECT_THAT(lines_in(worker, "launches"),
              ElementsAre(R"(cpus rate:5 a b say "hi" " C:\dir with space\ \\"x  żółw )"));
  const auto cpu = worker["cpus"][0].get<unsigned>();
  EXPECT_TRUE(eventually([&] {
    return contains(gpusup({"logs", "-n", "100000"}).output, fmt::format("cpus {:x}\n", cpu < 64 ? 1ULL << cpu : 0));
  }));
}

TEST_F(AnyPlatform, StoppingAsksOnceAndWaitsForTheCheckpoint) {
  configure("'saving:300', 'rate:5'");
  start();
  json worker = await_rate();
  stop();
  EXPECT_THAT(lines_in(worker, "signals"), ElementsAre("2"));
  EXPECT_THAT(lines_in(worker, "checkpoint"), ElementsAre("saved"));
}

TEST_F(AnyPlatform, ACrashedWorkerComesBackWithoutItsDescendants) {
  configure("child, 'rate:5'", "stop: {timeout: 1s}");
  start();
  json first = await_rate();
  kill_process(first["pid"]);
  EXPECT_EQ(await_rate(first)["last_failure"]["kind"], "crashed");
  EXPECT_FALSE(is_alive(std::stoi(lines_in(first, "children").at(0))));
}

TEST_F(AnyPlatform, ABadSettingIsDroppedAndRemembered) {
  configure("'if:-bad', 'say:unknown option -bad', 'if:-bad', 'exit:0', 'rate:5'", "tune: -good -bad");
  for (int round = 0; round < 2; ++round) {
    start();
    json worker = await_rate();
    EXPECT_EQ(worker["tune"]["effective"], json::array({"-good"}));
    EXPECT_EQ(worker["restarts_total"], 1);
    stop();
  }
  EXPECT_THAT(gpusup({"events"}).output, HasSubstr("unknown option -bad"));
}

TEST_F(AnyPlatform, AHungWorkerIsKilledAndRestarted) {
  configure("deaf, 'if:#1', 'rates:5', 'if:#1', hang, 'rate:7'", "watchdog: {stall: 2s}\nstop: {timeout: 200ms}");
  start();
  EXPECT_EQ(await_worker([](json& w) { return w["rate"] == 7; })["last_failure"]["kind"], "stalled");
}

TEST_F(AnyPlatform, CommandsReachTheSupervisorAndASecondOneIsRefused) {
  configure("'rate:5'");
  start();
  await_rate();
  EXPECT_THAT(gpusup({"run"}).output, HasSubstr("already running"));
  configure("'rate:9'", "instanses: 2");
  EXPECT_THAT(gpusup({"reload"}).output,
              AllOf(HasSubstr("Did you mean `instances`?"), HasSubstr("Nothing has changed")));
  configure("'rate:9'");
  EXPECT_TRUE(gpusup({"reload"}).exit.succeeded());
  await_worker([](json& w) { return w["rate"] == 9; });
  gpusup({"stop", "j"});
  await_worker([](json& w) { return w["state"] == "stopped"; });
}

TEST_F(AnyPlatform, ADirectoryCanBeHandedOver) {
  configure("'rate:5'");
  write_text(folder / "old/precious", "work\n");
  start();
  json worker = await_rate();
  for (const bool is_empty : {false, true}) {
    if (is_empty) {
      gpusup({"stop"});
      await_worker([](json& w) { return w["state"] == "stopped"; });
      fs::rename(worker["workdir"].get<std::string>(), folder / "old");
      fs::create_directory(worker["workdir"].get<std::string>());
    }
    EXPECT_THAT(gpusup({"move", "old", worker["id"]}).output, HasSubstr("Moved"));
    EXPECT_THAT(lines_in(worker, "precious"), ElementsAre("work"));
  }
}

TEST_F(AnyPlatform, LogsAreCappedEvenWhileAViewerHoldsOneOpen) {
  configure("'repeat:speed 5 " + std::string(200, '.') + "'", "enabled: true");
  write_text(folder / "gpusup.yaml", read_text(folder / "gpusup.yaml") + "logs: {size: 1KB, files: 3}\n");
  start();
  const fs::path log = folder / "state/logs/j" / await_rate()["device"]["id"].get<std::string>() / "0.log",
                 oldest = fs::path(log) += ".2";
  ASSERT_TRUE(eventually([&] { return exists(oldest); }));
  const std::ifstream viewer(log);
  const std::string before = read_text(oldest);
  EXPECT_TRUE(
      eventually([&] { return read_text(oldest) != before || contains(gpusup({"status"}).output, "being dropped"); }));
  stop();
  EXPECT_TRUE(exists(oldest));
  EXPECT_LE(read_text(log).size(), 2048);
}

TEST_F(AnyPlatform, WorkersOfAKilledSupervisorSaveTheirWork) {
  configure("'saving:500', 'rate:5'");
  // As no worker of ours, so that only the supervisor's own guard can stop what it leaves.
  os::Command run = command({"run"});
  run.may_leave_daemons = true;
  const auto killed = machine.children->start(run, {[](std::string_view) {}, [](const Exit&) {}, [] {}});
  json worker = await_rate();
  kill_process(static_cast<int>(killed->pid));
  EXPECT_TRUE(eventually([&] { return !is_alive(worker["pid"]); }));
  EXPECT_THAT(lines_in(worker, "signals"), ElementsAre("2"));
  EXPECT_THAT(lines_in(worker, "checkpoint"), ElementsAre("saved"));
  start();
  await_rate();
}

}  // namespace
}  // namespace gpusup::testing
