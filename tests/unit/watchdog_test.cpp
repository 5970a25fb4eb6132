#include <gmock/gmock.h>

#include <random>

#include "support/core_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string watched(const std::string& more = "") {
  return job_with("throughput: {pattern: 'speed (?<rate>\\S+) ?(?<work>.*)', unit: H/s}\n" + more);
}

void expect_failure(const CoreRig& rig, FailureKind kind, const ::testing::Matcher<std::string>& evidence) {
  const auto failure = rig.status().last_failure;
  ASSERT_TRUE(failure);
  EXPECT_EQ(failure->kind, kind);
  EXPECT_THAT(failure->evidence, evidence);
}

TEST(Watchdog, LeavesHealthyWorkersAlone) {
  CoreRig rare(watched()), noisy(watched()), mute(job_with(""));
  rare.pass(6min);
  rare.work(20s, 100, 1s);
  rare.work(48h, 100, 12min);
  noisy.work(20s, 3, 1s);
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i)
    noisy.work(5s, i % 700 == 699 ? 0 : std::uniform_real_distribution(85.0, 115.0)(random), 5s);
  mute.pass(48h);
  EXPECT_THAT((std::vector{rare.launches, noisy.launches, mute.launches}), ElementsAre(1, 1, 1));
  EXPECT_EQ(mute.status().state, WorkerState::running);
}

TEST(Watchdog, AWorkerSlowerThanAnyLearnedLimitGetsThroughInTheEnd) {
  CoreRig rig(watched());
  for (int minute = 0; minute < 3 * 24 * 60; ++minute) {
    rig.pass(1min);
    if (rig.live() != nullptr && (rig.now - rig.live()->spawn.at) / 1min % 50 == 49) rig.print("speed 1");
  }
  EXPECT_LE(rig.launches, 3);
}

TEST(Watchdog, ARestartedWorkerThatNeverStartsShowsNoOldRate) {
  CoreRig rig(watched("watchdog: {start: 3m}"));
  rig.work(1min);
  rig.exit(1);
  rig.print("Welcome");
  rig.pass(3min - 1ms);
  EXPECT_EQ(rig.status().state, WorkerState::starting);
  EXPECT_EQ(rig.status().rate, std::nullopt);
  rig.pass(1ms);
  expect_failure(
      rig, FailureKind::stalled,
      HasSubstr(
          "no line gave a rate by throughput.pattern for 3m; the limit is 3m (watchdog.start); last output: Welcome"));
}

TEST(Watchdog, SilenceMakesTheRateStaleAndThenRestarts) {
  CoreRig rig(watched());
  rig.work(5min);
  rig.pass(25s);
  EXPECT_EQ(rig.status().rate, std::nullopt);
  EXPECT_EQ(core::snapshot(rig.state, rig.now).totals()[0].rate, std::nullopt);
  rig.pass(15min);
  expect_failure(rig, FailureKind::stalled, HasSubstr("the limit is 15m (watchdog.stall"));
  EXPECT_EQ(rig.launches, 2);
}

TEST(Watchdog, ZeroAndAbsurdRatesAreNoProgress) {
  for (const double rate : {0.0, 1e4}) {
    CoreRig rig(watched("watchdog: {stall: 2m}"));
    rig.work(1min);
    rig.work(1min, rate);
    EXPECT_LE(rig.status().rate.value_or(0), 0);
    rig.work(1min, rate);
    expect_failure(rig, FailureKind::stalled,
                   HasSubstr(rate == 0 ? "it reports 0 H/s" : "10.00 kH/s, which is absurd"));
  }
}

TEST(Watchdog, ACollapseIsRestartedOnceAndThenFlagged) {
  CoreRig rig(watched());
  rig.work(1h, 66);
  rig.work(4min, 2);
  EXPECT_EQ(rig.launches, 1);
  rig.work(24h, 2);
  EXPECT_EQ(rig.launches, 2);
  expect_failure(rig, FailureKind::slow,
                 AllOf(HasSubstr("2.000 H/s"), HasSubstr("66.00 H/s"), HasSubstr("0.3 of that (watchdog.slow)")));
  EXPECT_THAT(rig.status().warnings, ElementsAre(HasSubstr("used to do 66.00 H/s")));
  rig.work(1min, 66);
  EXPECT_THAT(rig.status().warnings, ElementsAre());
}

TEST(Watchdog, NewWorkMayHaveAnyRate) {
  CoreRig rig(watched());
  for (const char* line : {"speed 500 a", "speed 1 b", "speed 9000 c"}) {
    for (int i = 0; i < 200; ++i, rig.pass(10s)) rig.print(line);
  }
  EXPECT_EQ(rig.launches, 1);
  EXPECT_EQ(rig.status().rate, 9000);
}

TEST(Watchdog, CatchesErrorsFromAWorkerThatStaysAlive) {
  CoreRig idle(watched()), erring(watched()), mute(job_with("")), once(watched());
  idle.work(5min);
  idle.print("error CL_OUT_OF_RESOURCES when calling clEnqueue");
  idle.pass(2min);
  expect_failure(idle, FailureKind::out_of_resources, HasSubstr("the limit is 2m (watchdog.error"));
  for (int i = 0; i < 10; ++i) {
    erring.print("CL_OUT_OF_RESOURCES");
    erring.work(10s);
    mute.print("CL_OUT_OF_RESOURCES");
    mute.pass(30s);
  }
  for (const CoreRig* rig : {&erring, &mute})
    expect_failure(*rig, FailureKind::out_of_resources,
                   HasSubstr("10 errors within 10m; the limit is 10 (watchdog.errors)"));
  once.work(5min);
  once.exit(1);
  for (int i = 0; i < 50; ++i) once.print("BUILD_PROGRAM_FAILURE, retrying");
  once.pass(13min);
  once.work(1h);
  EXPECT_EQ(once.launches, 2);
  EXPECT_THAT(once.status().warnings, ElementsAre());
}

TEST(Watchdog, ErrorsFromALiveWorkerCountAgainstNewSettings) {
  const std::string config = watched("tune: -fast\nerrors: [{pattern: mismatch, kind: wrong_result}]");
  CoreRig wrong(config), looping(config), proven(config);
  wrong.work(20s);
  wrong.print("mismatch");
  EXPECT_EQ(wrong.tune(), "");
  looping.print("CL_INVALID_WORK_GROUP_SIZE");
  looping.pass(20s);
  EXPECT_EQ(looping.tune(), "");
  proven.work(2min);
  proven.print("mismatch");
  proven.work(1min);
  EXPECT_EQ(proven.launches, 1);
  EXPECT_THAT(proven.status().warnings, ElementsAre(HasSubstr("carried on: mismatch")));
}

}  // namespace
}  // namespace gpusup::testing
