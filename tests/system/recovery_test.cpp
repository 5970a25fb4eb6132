#include <fmt/format.h>

#include <csignal>

#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using Supervision = Sandbox;

TEST_F(Supervision, ARejectedSettingStaysOutAfterTheSupervisorIsKilled) {
  configure("'if:-bad', 'say:unknown option -bad', 'if:-bad', 'exit:0', 'rate:5'", "tune: -good 1 -bad");
  start();
  json first = await_rate();
  ASSERT_TRUE(eventually([&] { return contains(gpusup({"events", "01:00.0"}).out, "rejected"); }));
  EXPECT_THAT(gpusup({"plan"}).out, HasSubstr("left out    `-bad`"));
  stop(SIGKILL);
  start();
  json second = await_rate(0, first);
  EXPECT_EQ(second["tune"]["effective"], json::array({"-good", "1"}));
  EXPECT_EQ(second["last_failure"]["evidence"], "unknown option -bad");
  EXPECT_EQ(second["restarts_total"], 1);
  EXPECT_EQ(lines_in(second, "launches").size(), 3);
}

TEST_F(Supervision, TrialsRunInScratchAndBringBackTheInnocentSettings) {
  const std::string refuses = "'if:-bad', 'say:CL_INVALID_VALUE', 'if:-bad', 'exit:0'";
  configure(refuses + ", 'rate:5'", "tune: -good -bad\ntrial: {args: [bench, " + refuses + "]}");
  start();
  json restored =
      await_worker(0, [](json& w) { return w["tune"]["effective"] == json::array({"-good"}) && w["rate"] == 5; });
  EXPECT_THAT(lines_in(restored, "launches"), Not(Contains(HasSubstr("bench"))));
}

TEST_F(Supervision, ABadCommandIsBlockedUntilAReload) {
  configure("'say:invalid option -x', 'exit:2'", "backoff: {min: 10ms}",
            "hooks: [{on: blocked, command: [touch, blocked]}]");
  start();
  json blocked = await_state(0, "blocked");
  EXPECT_EQ(lines_in(blocked, "launches").size(), 3);
  EXPECT_EQ(gpusup({"status"}).status, 1);
  EXPECT_TRUE(eventually([&] { return exists(folder / "blocked"); }));
  configure("'rate:5'");
  kill(supervisor, SIGHUP);
  await_rate();
}

TEST_F(Supervision, AFrozenWorkerIsRestartedAndStillSavesItsWork) {
  configure("'rate:5'", "watchdog: {stall: 2s}");
  start();
  json frozen = await_rate();
  kill(frozen["pid"], SIGSTOP);
  EXPECT_THAT(await_rate(0, frozen)["last_failure"]["evidence"].get<std::string>(),
              HasSubstr("the limit is 2s (watchdog.stall)"));
  EXPECT_EQ(lines_in(frozen, "checkpoint").size(), 1);
}

TEST_F(Supervision, APauseOfTheWholeMachineFiresNothing) {
  configure("'rate:5'", "devices: {pci: '01:00.0'}\nwatchdog: {stall: 3s}");
  start();
  json running = await_rate();
  for (const pid_t pid : {running["pid"].get<pid_t>(), supervisor}) kill(pid, SIGSTOP);
  // The length of the pause is what is being tested.
  const auto frozen_at = std::chrono::steady_clock::now();
  ASSERT_TRUE(eventually([&] { return std::chrono::steady_clock::now() - frozen_at > 4s; }));
  kill(supervisor, SIGCONT);
  EXPECT_EQ(worker()["state"], "running");
  kill(running["pid"], SIGCONT);
}

TEST_F(Supervision, OnlyTheCollapsedWorkerIsRestarted) {
  configure("'rates:66', 'if:0000:01:00.0', 'rate:2', 'say:speed 0', 'rate:66', '{device.pci}'",
            "watchdog: {slow_for: 300ms}");
  start();
  json slow = await_worker(0, [](json& w) { return w["restarts"] > 0; });
  EXPECT_EQ(slow["last_failure"]["kind"], "slow");
  EXPECT_EQ(worker(1)["restarts"], 0);
}

TEST_F(Supervision, MixedPrefixesAddUpAndBadReadingsDoNot) {
  configure("'follow:{config_dir}/{device.pci}'");
  write_text(folder / "0000:01:00.0", "\x1b[32mspeed\x1b[0m 500 kH/s\r");
  write_text(folder / "0000:02:00.0", "speed 2 MH/s\nspeed 2 MH/s\nspeed 2 MH/s\n");
  start();
  EXPECT_TRUE(eventually([&] { return status()["totals"][0]["rate"] == 2.5; }));
  write_text(folder / "0000:02:00.0", "speed 9 TH/s\nspeed n/a\n");
  await_worker(1, [](json& w) { return w["rate"].is_null(); });
  EXPECT_EQ(status()["totals"][0]["rate"], 0.5);
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("absurd"));
}

TEST_F(Supervision, OnlyALockFromBeforeItsOwnStopIsRemoved) {
  configure("'if:@work.lck', 'repeat:work.lck already exists, waiting', 'touch:work.lck', 'rate:5'",
            "locks: [work.lck]\nwatchdog: {start: 2s}");
  start();
  json holder = await_rate();
  write_text(fs::path(holder["workdir"].get<std::string>()) / "worktodo.txt", "assignment\n");
  kill(holder["pid"], SIGKILL);
  json recovered = await_rate(0, holder);
  EXPECT_EQ(recovered["restarts"], 2);
  EXPECT_THAT(recovered["last_failure"]["evidence"].get<std::string>(),
              HasSubstr("last output: work.lck already exists"));
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"events"}).out, "lock file work.lck removed"); }));
  EXPECT_EQ(lines_in(holder, "worktodo.txt"), Words{"assignment"});
}

TEST_F(Supervision, HooksRunWithoutAShellWithADeadlineAndARateLimit) {
  const std::string hook = "command: ['" DOUBLES_DIR "/scripted-worker', ";
  configure("'say:$(touch owned); `x`', 'if:@{config_dir}/ready', 'exit:1', hang",
            "devices: {pci: '01:00.0'}\nbackoff: {max: 10ms}",
            "hooks:\n  - {on: crash, " + hook +
                "'{event}', '{message}']}\n  - {on: before_start, every: 1h, timeout: 1s, " + hook +
                "'touch:ready', hang]}");
  start();
  await_worker(0, [](json& w) { return w["restarts"] > 5; });
  EXPECT_TRUE(eventually([&] { return read_lines(folder / "launches").size() == 2; }));
  EXPECT_THAT(read_lines(folder / "launches"),
              Contains(AllOf(HasSubstr("crash j/01:00.0/0 crashed"), HasSubstr("$(touch owned); `x`"))));
  EXPECT_FALSE(exists(folder / "owned"));
  EXPECT_THAT(read_text(folder / "run.err"), HasSubstr("it did not finish within 1s"));
}

TEST_F(Supervision, SecretsStayOutOfStatusEventsAndTheLog) {
  configure("!secret 'hunter2', 'say:bad login hunter2 token-12345', 'exit:1'", "env: {TOKEN: token-12345}");
  start();
  await_worker(0, [](json& w) { return w["restarts"] > 0; });
  std::string shown = gpusup({"status"}).out + gpusup({"status", "--json"}).out;
  stop();
  shown += gpusup({"events"}).out + read_text(folder / "run.err") + read_text(folder / "state/logs/gpusup.log");
  EXPECT_THAT(shown, AllOf(HasSubstr("bad login *** ***"), Not(HasSubstr("hunter2")), Not(HasSubstr("token-12345"))));
}

}  // namespace
}  // namespace gpusup::testing
