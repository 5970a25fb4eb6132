#include <fmt/format.h>

#include <csignal>

#include "model/topology.hpp"
#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;
using Processes = Sandbox;

pid_t guard_of(pid_t supervisor) {
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.path().filename().string()).value_or(0));
    if (process_status(pid, "Name") == "worker-guard" && process_status(pid, "PPid") == std::to_string(supervisor) &&
        is_alive(pid))
      return pid;
  }
  return 0;
}

TEST_F(Processes, OneCrashLeavesTheOthersAloneAndTakesItsWholeTree) {
  configure("child, 'rate:5'");
  start();
  json victim = await_rate(0), other = await_rate(1);
  kill(victim["pid"], SIGKILL);
  json again = await_rate(0, victim);
  EXPECT_FALSE(is_alive(std::stoi(lines_in(victim, "children").at(0))));
  EXPECT_TRUE(is_alive(std::stoi(lines_in(other, "children").at(0))));
  EXPECT_EQ(again["restarts"], 1);
  EXPECT_EQ(worker(1)["pid"], other["pid"]);
  EXPECT_TRUE(eventually([&] {
    return contains(gpusup({"events", "01:00.0"}).out, "(OpenCL device 0): signal SIGKILL; last output: speed 5");
  }));
  stop();
  for (const auto& child : lines_in(victim, "children")) EXPECT_FALSE(is_alive(std::stoi(child)));
}

TEST_F(Processes, ShutdownSendsEachItsOwnSignalOnceAndWaitsForTheCheckpoint) {
  configure("'saving:300', 'rate:5'", "stop: {signal: USR1}");
  for (const int signal : {SIGINT, SIGTERM}) {
    start();
    json running = await_rate();
    kill(supervisor, signal);
    EXPECT_TRUE(eventually([&] { return !lines_in(running, "signals").empty(); }));
    EXPECT_EQ(stop(signal), 0);
    EXPECT_THAT(lines_in(running, "signals"), ElementsAre(std::to_string(SIGUSR1)));
    EXPECT_THAT(lines_in(running, "checkpoint"), ElementsAre("saved"));
    fs::remove_all(running["workdir"].get<std::string>());
  }
}

TEST_F(Processes, AWorkerThatIgnoresItsSignalIsKilledAtTheTimeout) {
  configure("deaf, 'rate:5'", "stop: {timeout: 200ms}");
  start();
  json running = await_rate();
  EXPECT_EQ(stop(), 0);
  EXPECT_FALSE(is_alive(running["pid"]));
  EXPECT_THAT(read_text(folder / "run.err"), HasSubstr("(stop.timeout)"));
}

TEST_F(Processes, AProgramBehindAWrapperScriptGetsOneSignalAndSavesItsWork) {
  for (const auto& [script, to] :
       {std::pair("\"$0\" saving:300 rate:5; true", "group"),
        std::pair("\"$0\" shielded saving:300 rate:5; true", "group"),
        std::pair("\"$0\" saving:300 rate:5 & trap \"kill $!\" TERM; wait; wait", "program")}) {
    write_text(folder / "gpusup.yaml", fmt::format("jobs: {{j: {{command: [sh, -c, '{}', '" DOUBLES_DIR
                                                   "/scripted-worker'], stop: {{signal: TERM, to: {}}},"
                                                   " throughput: {{pattern: 'speed (\\d+)', unit: H/s}}}}}}",
                                                   script, to));
    start();
    json running = await_rate();
    stop();
    EXPECT_THAT(lines_in(running, "signals"), ElementsAre("15")) << script;
    EXPECT_THAT(lines_in(running, "checkpoint"), ElementsAre("saved")) << script;
    fs::remove_all(folder / "state/work");
  }
}

TEST_F(Processes, DescendantsThatForkWhileTheyAreCountedDoNotEscape) {
  configure("hop, 'exit:1'", "backoff: {max: 10ms}\nstop: {timeout: 30ms}");
  start();
  json last = await_worker(0, [](json& w) { return w["restarts"] > 40; });
  stop();
  for (const auto& entry : fs::directory_iterator("/proc")) {
    std::error_code gone;
    EXPECT_NE(read_symlink(entry.path() / "cwd", gone), last["workdir"].get<std::string>()) << entry.path();
  }
}

TEST_F(Processes, ADaemonThatAHookStartsIsLeftAlone) {
  configure("'rate:5'", "devices: {pci: '01:00.0'}",
            "hooks: [{on: before_start, every: 1h, command: ['" DOUBLES_DIR "/scripted-worker', child, 'sleep:200']}]");
  start();
  json first = await_rate();
  kill(first["pid"], SIGKILL);
  await_rate(0, first);
  const pid_t daemon = std::stoi(read_text(folder / "children"));
  ASSERT_TRUE(is_alive(daemon));
  kill(daemon, SIGKILL);
}

TEST_F(Processes, AFrozenGuardOfAnEarlierSupervisorIsNotWaitedForForEver) {
  configure("'rate:5'", "stop: {timeout: 1s}");
  start();
  json left = await_rate();
  const pid_t guard = guard_of(supervisor);
  ASSERT_NE(guard, 0);
  kill(guard, SIGSTOP);
  stop(SIGKILL);
  start();
  await_rate(0, left);
  EXPECT_FALSE(is_alive(left["pid"]));
  kill(guard, SIGCONT);
}

TEST_F(Processes, WorkersOfAKilledSupervisorSaveTheirWorkBeforeTheNextOneStartsAny) {
  for (const char* output : {"pty", "pipe"}) {
    configure("child, 'saving:1000', 'flood:1', 'repeat:speed 5 " + std::string(500, '.') + "'",
              fmt::format("output: {}", output));
    start();
    json running = await_rate(0), stopping = await_rate(1);
    gpusup({"restart", "02:00.0"});
    stop(SIGKILL);
    start();
    await_rate(0, running);
    for (json& old : std::vector{running, stopping}) {
      EXPECT_FALSE(is_alive(old["pid"]));
      EXPECT_FALSE(is_alive(std::stoi(lines_in(old, "children").at(0))));
      EXPECT_THAT(lines_in(old, "signals"), ElementsAre("2")) << output;
      EXPECT_THAT(lines_in(old, "checkpoint"), ElementsAre("saved")) << output;
    }
    stop();
    fs::remove_all(folder / "state/work");
  }
}

TEST_F(Processes, TheNextSupervisorClearsWhatEvenTheGuardLeftAndTouchesNoStranger) {
  configure("'rate:5'");
  start();
  json left = await_rate();
  const pid_t stranger = start_program({DOUBLES_DIR "/scripted-worker", "rate:5"}, "stranger");
  kill(supervisor, SIGSTOP);
  kill(guard_of(supervisor), SIGKILL);
  stop(SIGKILL);
  EXPECT_TRUE(is_alive(left["pid"]));
  start();
  await_rate(0, left);
  EXPECT_FALSE(is_alive(left["pid"]));
  EXPECT_THAT(lines_in(left, "checkpoint"), ElementsAre("saved"));
  EXPECT_TRUE(is_alive(stranger) && !exists(folder / "signals"));
}

TEST_F(Processes, AKilledGuardIsReplaced) {
  configure("'rate:5'");
  start();
  json running = await_rate();
  const pid_t first = guard_of(supervisor);
  ASSERT_NE(first, 0);
  kill(first, SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(first) && guard_of(supervisor) != 0; }));
  EXPECT_EQ(worker()["pid"], running["pid"]);
  stop(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(running["pid"]); }));
}

TEST_F(Processes, AnUnkillableWorkerIsStuckAndShutdownStillEnds) {
  inject_fault("unkillable");
  configure("deaf, 'rate:5'", "devices: {pci: '01:00.0'}\nstop: {timeout: 10ms}");
  start();
  json running = await_rate();
  gpusup({"restart"});
  await_state(0, "stuck");
  EXPECT_EQ(gpusup({"status"}).status, 1);
  EXPECT_EQ(stop(), 0);
  start();
  await_state(0, "stuck");
  EXPECT_EQ(lines_in(running, "launches").size(), 1);
  kill(running["pid"], SIGKILL);
  json fresh = await_rate(0, running);
  stop();
  kill(fresh["pid"], SIGKILL);
}

TEST_F(Processes, ASecondSupervisorIsRefused) {
  configure("'rate:5'");
  start();
  const Outcome second = gpusup({"run"});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("already running"));
  EXPECT_EQ(lines_in(await_rate(), "launches").size(), 1);
}

TEST_F(Processes, WorkersInheritNothingStray) {
  write_text(folder / "gpusup.yaml", "jobs: {j: {command: [sleep, 600], priority: low, env: {WHERE: '{workdir}'}}}");
  start({"sh", "-c", "trap '' INT QUIT USR2; exec 7</dev/zero; exec \"$@\"", "sh"});
  json running = await_state(0, "running");
  const pid_t pid = running["pid"];
  const fs::path process = fmt::format("/proc/{}", pid);
  ASSERT_TRUE(eventually([&] { return process_status(pid, "State")[0] == 'S'; }));
  Words descriptors;
  for (const auto& entry : fs::directory_iterator(process / "fd")) descriptors.push_back(entry.path().filename());
  EXPECT_THAT(descriptors, UnorderedElementsAre("0", "1", "2"));
  EXPECT_EQ(read_symlink(process / "fd/0"), "/dev/null");
  EXPECT_EQ(read_symlink(process / "cwd"), running["workdir"].get<std::string>());
  EXPECT_EQ(process_status(pid, "SigBlk") + process_status(pid, "SigIgn"), std::string(32, '0'));
  const Words stat = split(read_text(process / "stat"), ' ');
  EXPECT_EQ(stat.at(6), "0") << "it has a controlling terminal";
  EXPECT_EQ(stat.at(18), "10") << "its niceness";
  EXPECT_THAT(read_text(process / "environ"),
              AllOf(HasSubstr("WHERE=" + running["workdir"].get<std::string>()), Not(HasSubstr("HWLOC"))));
}

TEST_F(Processes, InheritedAffinityIsRespectedAndAReloadRepinsInPlace) {
  const CpuSet allowed = *parse_cpus(process_status(getpid(), "Cpus_allowed_list"));
  const std::string first = std::to_string(*allowed.begin()), last = std::to_string(*allowed.rbegin());
  configure("'rate:5'");
  start({"taskset", "-c", last});
  for (const std::size_t index : {0, 1}) EXPECT_EQ(process_status(await_rate(index)["pid"], "Cpus_allowed_list"), last);
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("2 workers cannot have a core to themselves"));
  await_worker(0, [](json& w) { return w["cpu_percent"].is_number(); });
  stop();
  configure("'rate:5'", "cpus: " + last);
  start();
  const pid_t pid = await_rate()["pid"];
  configure("'rate:5'", "cpus: " + first);
  gpusup({"reload"});
  EXPECT_EQ(process_status(pid, "Cpus_allowed_list"), first);
}

TEST_F(Processes, AProgramThatCannotStartSaysWhyAndLeaksNothing) {
  write_text(folder / "script", "#!/no/such/shell\n");
  permissions(folder / "script", fs::perms::owner_all);
  write_text(folder / "gpusup.yaml", "jobs: {j: {command: [./script], tune: -a, backoff: {max: 10ms}}}");
  start();
  const auto descriptors = [&] {
    return std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", supervisor)), {});
  };
  await_worker(0, [](json& w) { return w["restarts"] > 5; });
  const auto before = descriptors();
  json failing = await_worker(0, [](json& w) { return w["restarts"] > 60; });
  EXPECT_THAT(failing["last_failure"]["evidence"].get<std::string>(), HasSubstr("a correct #! line"));
  EXPECT_EQ(failing["tune"]["effective"], json::array({"-a"}));
  EXPECT_LT(descriptors(), before + 20);
}

TEST_F(Processes, RapidRestartsNeverFreezeTheLoop) {
  configure("'say:bye', 'exit:1'",
            "instances: 4\noutput: pipe\nbackoff: {max: 10ms}\nper_device: [{match: {pci: '02:00.0'}, instances: 1}]");
  start();
  await_worker(4, [](json& w) { return w["restarts"] > 30; });
  EXPECT_EQ(stop(), 0);
}

}  // namespace
}  // namespace gpusup::testing
