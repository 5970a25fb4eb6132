// Real kernels on PoCL, and a real third-party program.

#include <fmt/format.h>

#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class RealOpenCl : public Sandbox {
 protected:
  RealOpenCl() { use_pocl(); }
};

TEST_F(RealOpenCl, TheDefaultRunsOneBurnPerDeviceOnItsOwnCoreAndAddsThemUp) {
  start();
  await_rate(0);
  await_rate(1);
  json now = status();
  json& workers = now["workers"];
  ASSERT_EQ(workers.size(), 2);
  EXPECT_GT(workers[0]["rate"], 0);
  EXPECT_DOUBLE_EQ(now["totals"][0]["rate"], workers[0]["rate"].get<double>() + workers[1]["rate"].get<double>());
  EXPECT_EQ(now["totals"][0]["unit"], "GFLOP/s");
  for (json& one : workers) {
    for (const auto& thread : fs::directory_iterator(fmt::format("/proc/{}/task", one["pid"].get<int>()))) {
      EXPECT_EQ(process_status(std::stoi(thread.path().filename()), "Cpus_allowed_list"), one["cpus"][0].dump());
    }
  }
  EXPECT_EQ(workers[0]["cpus"] != workers[1]["cpus"], contains(gpusup({"plan"}).out, "a core of its own"));
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("GFLOP/s, 2 of 2 running"));
  EXPECT_TRUE(eventually([&] { return contains(read_text(folder / "run.out"), "GFLOP/s"); }));
  EXPECT_THAT(lower(read_text(fmt::format("/proc/{}/maps", supervisor))),
              AllOf(HasSubstr("libhwloc"), Not(HasSubstr("opencl")), Not(HasSubstr("pocl"))));
}

TEST_F(RealOpenCl, ABadWorkGroupIsBackedOutOnItsDeviceAlone) {
  const std::string job = "jobs:\n  j:\n    command: ['" BIN_DIR
                          "/gpusup-worker', burn, --device, '{device.index}']\n"
                          "    devices: {type: cpu}\n    throughput: {pattern: 'rate (\\S+)', unit: GFLOP/s}\n";
  write_text(folder / "gpusup.yaml", job + "    per_device: [{match: {id: pocl-1}, tune: --wg 65536}]\n");
  start();
  json other = await_worker(0, [](json& w) { return !w["pid"].is_null(); }), backed_out = await_rate(1);
  EXPECT_EQ(backed_out["tune"], json::parse(R"({"requested": ["--wg", "65536"], "effective": []})"));
  EXPECT_EQ(backed_out["last_failure"]["kind"], "invalid_argument");
  EXPECT_EQ(backed_out["restarts"], 1);
  EXPECT_THAT(gpusup({"status"}).out,
              AllOf(HasSubstr("CL_INVALID_WORK_GROUP_SIZE"), HasSubstr("requested tune: --wg 65536"),
                    HasSubstr("effective tune: none")));
  EXPECT_EQ(await_rate(0)["pid"], other["pid"]);
}

TEST_F(RealOpenCl, AKernelThatDidNotRunIsAWrongResult) {
  inject_fault("skip_launch");
  write_text(folder / "gpusup.yaml", "jobs: {j: {profile: burn, devices: {id: pocl-0, type: cpu}}}");
  start();
  json failed = await_worker(0, [](json& w) { return !w["last_failure"].is_null(); });
  EXPECT_EQ(failed["last_failure"]["kind"], "wrong_result");
}

TEST_F(RealOpenCl, BurnGivesTheSameAnswerUnderOtherSettingsAndNamesItsDevice) {
  for (const auto& [group, unroll] : {std::pair("1", "1"), std::pair("48", "8")}) {
    const Outcome outcome = run_program(
        {BIN_DIR "/gpusup-worker", "burn", "--device", "1", "--wg", group, "--unroll", unroll, "--seconds", "0.3"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("device 1: "), HasSubstr("GFLOP/s")));
  }
  EXPECT_THAT(run_program({BIN_DIR "/gpusup-worker", "burn", "--device", "7"}).err, HasSubstr("there is no device 7"));
  EXPECT_EQ(run_program({BIN_DIR "/gpusup-worker", "burn", "--unroll", "3"}).status, 2);
}

TEST_F(RealOpenCl, HashcatRunsFromAPlainJob) {
  write_text(folder / "gpusup.yaml", R"(
jobs:
  md5:
    command: [hashcat, -m, 0, -a, 3, -O, --potfile-disable, --status, --status-timer, 1, -d, "{device.index+1}",
              0123456789abcdef0123456789abcdef, "?a?a?a?a?a?a?a?a"]
    devices: {id: pocl-1, type: cpu}
    throughput: {pattern: 'Speed\.#\d+\.+: +([0-9.]+)', unit: MH/s}
)");
  start();
  json running = await_state(0, "starting");
  running = await_worker(0, [](json& w) { return w["rate"].is_number() && w["rate"] > 0; }, 10min);
  EXPECT_EQ(running["restarts"], 0);
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("MH/s, 1 of 1 running"));
  EXPECT_THAT(gpusup({"logs", "md5"}).out, HasSubstr("Speed.#2"));
}

}  // namespace
}  // namespace gpusup::testing
