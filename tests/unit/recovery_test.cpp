#include <gmock/gmock.h>

#include "store/ledger_json.hpp"
#include "support/core_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Verb = core::event::Commanded::Verb;

constexpr const char* bad_group = "CL_INVALID_WORK_GROUP_SIZE";

std::string tuned(const std::string& tune, const std::string& more = "") {
  return job_with("throughput: {pattern: 'speed (.+)', unit: H/s}\ntune: " + tune + "\n" + more);
}

TEST(Recovery, AnInvalidArgumentFallsBackAtOnceAndStaysOut) {
  for (const Duration ran : {0s, 3s}) {
    CoreRig rig(tuned("-a 1 -b 2"));
    rig.pass(ran);
    rig.print(bad_group);
    rig.exit(0);
    EXPECT_EQ(rig.tune(), "");
    rig.work(72h, 100, 5min);
    EXPECT_EQ(rig.launches, 2);
    EXPECT_THAT(rig.status().requested, ElementsAre("-a", "1", "-b", "2"));
    EXPECT_THAT(rig.status().warnings, ElementsAre(HasSubstr(bad_group)));
  }
}

TEST(Recovery, WindowsBreakpointCodeIsAnInvalidArgument) {
  CoreRig rig(tuned("-a 1"));
  rig.exit(-2147483645);
  EXPECT_EQ(rig.status().last_failure->kind, FailureKind::invalid_argument);
  EXPECT_EQ(rig.tune(), "");
}

TEST(Recovery, DropsOnlyWhatTheEvidenceNames) {
  CoreRig rig(tuned("-a 1 -ab 2 -c 3"));
  rig.fail("unknown option '-a'");
  EXPECT_EQ(rig.tune(), "-ab 2 -c 3");
  rig.fail("unknown option -c");
  rig.work(1h);
  EXPECT_EQ(rig.tune(), "-ab 2");
}

TEST(Recovery, GoesToTheLastProvenSetAndThenToTheProfiles) {
  const std::string profile = "profiles: {p: {tune: -p 0}}\n";
  CoreRig rig(profile + tuned("-a 1", "profile: p"));
  rig.work(2min);
  rig.reload(profile + tuned("-a 2 -p 5", "profile: p"));
  rig.fail(bad_group);
  EXPECT_EQ(rig.tune(), "-p 0 -a 1");
  rig.exit(1);
  rig.pass(1s);
  rig.exit(1);
  EXPECT_EQ(rig.tune(), "-p 0");
}

TEST(Recovery, OtherFailuresFallBackOnTheSecond) {
  CoreRig rig(tuned("-a 1"));
  rig.exit(1);
  rig.pass(500ms);
  EXPECT_EQ(rig.tune(), "-a 1");
  rig.exit(1);
  EXPECT_EQ(rig.tune(), "");
}

TEST(Recovery, OnlyOutputSinceTheLastProgressIsEvidence) {
  CoreRig rig(tuned("-a 1"));
  rig.print(bad_group);
  rig.work(10s);
  rig.exit(3);
  EXPECT_EQ(rig.status().last_failure->kind, FailureKind::crashed);
  EXPECT_EQ(rig.tune(), "-a 1");
}

TEST(Recovery, AProvenTuneFallsOnlyAfterTwoFailuresAndGetsMoreTries) {
  CoreRig rig(tuned("-a 1"));
  rig.work(2min);
  for (int i = 0; i < 3; ++i) {
    rig.fail(bad_group);
    rig.work(30s);
    EXPECT_EQ(rig.tune(), "-a 1");
  }
  for (const Duration delay : {1h, 2h, 4h}) {
    while (!rig.tune().empty()) {
      rig.live() != nullptr ? rig.fail(bad_group) : rig.pass(1s);
    }
    rig.work(delay - 1min);
    EXPECT_EQ(rig.tune(), "");
    rig.pass(1min);
    EXPECT_EQ(rig.tune(), "-a 1");
  }
}

TEST(Recovery, TheTuneReturnsWhenTheFallbackFailedAlike) {
  CoreRig rig(tuned("-a 1"));
  rig.fail("CL_OUT_OF_RESOURCES");
  rig.fail("CL_OUT_OF_RESOURCES");
  rig.pass(1s);
  EXPECT_EQ(rig.tune(), "");
  rig.work(10s);
  EXPECT_EQ(rig.tune(), "-a 1");
  EXPECT_THAT(rig.status().warnings, ElementsAre());
}

TEST(Recovery, TwoBadSetsDoNotExcuseEachOtherForEver) {
  CoreRig rig(tuned("-a 1"));
  rig.work(2min);
  rig.reload(tuned("-a 2"));
  for (int second = 0; second < 3600; ++second) {
    if (rig.live() != nullptr && !rig.tune().empty())
      rig.fail(bad_group);
    else
      rig.work(1s, 100, 1s);
  }
  EXPECT_EQ(rig.tune(), "");
  EXPECT_LE(rig.launches, 10);
}

TEST(Recovery, BlocksWhenNothingIsLeftToDrop) {
  CoreRig rig(tuned("[]"));
  for (const Duration wait :
       {500ms, 1000ms, Duration(10min), Duration(20min), Duration(40min), Duration(1h), Duration(1h)}) {
    rig.fail(bad_group);
    EXPECT_EQ(rig.status().state, wait < 1min ? WorkerState::backoff : WorkerState::blocked);
    rig.pass(wait - 1ms);
    EXPECT_EQ(rig.live(), nullptr);
    rig.pass(1ms);
  }
  rig.fail(bad_group);
  EXPECT_FALSE(core::snapshot(rig.state, rig.now).healthy());
  rig.reload(tuned("[]"));
  EXPECT_NE(rig.live(), nullptr);
}

TEST(Recovery, BacksOffUpToItsCapAndResetsAfterAHealthySpell) {
  CoreRig rig(tuned("[]", "backoff: {max: 2s}"));
  for (int i = 0; i < 20; ++i) {
    rig.exit(1);
    EXPECT_EQ(rig.status().state, WorkerState::backoff);
    rig.pass(std::min<Duration>(500ms * (1 << i), 2s));
    ASSERT_NE(rig.live(), nullptr);
  }
  rig.work(2min);
  rig.exit(1);
  ASSERT_NE(rig.live(), nullptr);
  rig.exit(1);
  rig.pass(500ms);
  EXPECT_NE(rig.live(), nullptr);
}

TEST(Recovery, ExitZeroRestartsUnlessTheJobSaysDone) {
  CoreRig again(tuned("-a 1")), done(tuned("-a 1", "done: {exit: [0]}"));
  for (int i = 0; i < 4; ++i) {
    again.work(30s);
    again.exit(0);
    again.pass(10s);
  }
  EXPECT_EQ(again.tune(), "-a 1");
  done.print(bad_group);
  done.exit(0);
  done.exit(0);
  done.pass(1h);
  EXPECT_EQ(done.status().state, WorkerState::done);
  EXPECT_EQ(done.launches, 2);
}

TEST(Recovery, RejectionsOutliveTheSupervisorUntilEditedOrPardoned) {
  CoreRig first(tuned("-a 1"));
  first.fail(bad_group);
  first.work(10s);
  Memory memory = first.saved;
  for (auto& [key, ledger] : memory.ledgers) ledger = *store::decode_ledger(store::encode_ledger(ledger));
  EXPECT_EQ(CoreRig(tuned("-a 1 -b 1"), {card(1)}, memory).tune(), "-b 1");
  EXPECT_EQ(CoreRig(tuned("-a 2"), {card(1)}, memory).tune(), "-a 2");
  DeviceFacts upgraded = card(1);
  upgraded.driver = "2.0";
  EXPECT_EQ(CoreRig(tuned("-a 1"), {upgraded}, memory).tune(), "-a 1");
  for (const Verb verb : {Verb::restart, Verb::forget}) {
    CoreRig rig(tuned("-a 1"), {card(1)}, memory);
    EXPECT_EQ(rig.tune(), "");
    rig.command(verb, "01:00.0");
    EXPECT_EQ(rig.tune(), "-a 1");
  }
}

TEST(Recovery, InstancesShareWhatTheirCardHasLearned) {
  CoreRig rig(tuned("-a 1", "instances: 2"), {card(1), card(2)});
  rig.print(bad_group, 1);
  rig.fail(bad_group, 0);
  rig.pass(0s);
  EXPECT_THAT((Words{rig.tune(0), rig.tune(1), rig.tune(2)}), ElementsAre("", "", "-a 1"));
}

TEST(Recovery, OneBrokenInstanceDoesNotCostItsTwinTheTune) {
  for (const char* line : {"damaged checkpoint", bad_group}) {
    CoreRig rig(tuned("-a 1", "instances: 2"));
    for (int turn = 0; turn < 3000; ++turn) {
      rig.work(5s, 100, 5s, 1);
      if (turn > 20 && rig.live(0) != nullptr) rig.fail(line, 0);
    }
    EXPECT_EQ(rig.tune(1), "-a 1") << line;
    EXPECT_LE(rig.status(1).restarts, 2) << line;
  }
}

TEST(Recovery, RemovingARejectedSettingRestartsNothing) {
  CoreRig rig(tuned("-a 1 -b 2"));
  rig.fail("unknown option -b");
  rig.work(10s);
  rig.reload(tuned("-a 1"));
  EXPECT_EQ(rig.launches, 2);
}

TEST(Recovery, ATrialThatTakesItsWorkerDownIsNotRepeated) {
  CoreRig rig(tuned("-a 1 -b 2", "trial: {args: [bench]}"));
  rig.fail(bad_group);
  for (int turn = 0; turn < 100; ++turn) {
    rig.work(10s);
    if (rig.live(0, true) != nullptr) rig.exit(1);
  }
  EXPECT_EQ(rig.launches, 3);
}

void run_trials(CoreRig& rig, const std::function<void(const std::string&)>& behave) {
  rig.fail(bad_group);
  rig.work(10s);
  for (int i = 0; i < 10 && rig.live(0, true) != nullptr; ++i) {
    behave(rig.live(0, true)->tune());
    rig.exit(0, 0, true);
  }
  rig.work(1h);
  EXPECT_EQ(rig.live(0, true), nullptr);
}

TEST(Recovery, TrialsFindTheOneSettingAtFault) {
  const std::string config = tuned("-a 1 -b 2 -c 3", "trial: {args: [bench], answer: 'sum (.+)'}");
  CoreRig by_error(config), by_answer(config), inconclusive(config);
  run_trials(by_error,
             [&](const std::string& tune) { by_error.print(contains(tune, "-b") ? bad_group : "sum 1", 0, true); });
  EXPECT_EQ(by_error.tune(), "-a 1 -c 3");
  run_trials(by_answer, [&](const std::string& tune) {
    by_answer.print(contains(tune, "-a") || contains(tune, "-c") ? "sum 0" : "sum 1", 0, true);
  });
  EXPECT_EQ(by_answer.tune(), "-b 2");
  run_trials(inconclusive, [](const std::string&) {});
  EXPECT_EQ(inconclusive.tune(), "");
}

}  // namespace
}  // namespace gpusup::testing
