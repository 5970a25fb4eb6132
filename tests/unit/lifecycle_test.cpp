#include <gmock/gmock.h>

#include "report/status.hpp"
#include "support/core_rig.hpp"

namespace gpusup::testing {
namespace {

namespace event = core::event;
using ::testing::HasSubstr;
using Verb = event::Commanded::Verb;
using enum WorkerState;

const std::string rated = "throughput: {pattern: 'speed (.+)', unit: H/s}\n";

TEST(Lifecycle, AnUnkillableWorkerGetsNoTwinAndDoesNotBlockShutdown) {
  CoreRig rig(job_with("stop: {timeout: 5s}"));
  rig.obeys_signal = rig.obeys_kill = false;
  rig.command(Verb::restart);
  rig.command(Verb::restart);
  rig.pass(24h);
  EXPECT_EQ(rig.status().state, stuck);
  EXPECT_EQ(rig.launches, 1);
  rig.send(event::Shutdown{});
  EXPECT_TRUE(rig.exited);
  EXPECT_EQ(std::pair(rig.live()->signals, rig.live()->kills), std::pair(1, 1));
}

TEST(Lifecycle, EventsOfAnOlderLaunchAreIgnored) {
  CoreRig rig(job_with(""));
  const core::RunId old = rig.live()->spawn.run;
  rig.command(Verb::restart);
  rig.send(event::Ended{old, {Exit::How::crashed}});
  rig.send(event::Gone{old});
  EXPECT_EQ(rig.status().state, running);
  EXPECT_FALSE(rig.status().last_failure);
}

TEST(Lifecycle, AnIndexIsUsedOnlyAfterAFreshProbe) {
  CoreRig indexed(job_with("args: '{device.index}'"), {card(1, "amd")}), masked(job_with("args: '{device.index}'"));
  for (CoreRig* rig : {&indexed, &masked}) {
    rig->pass(30s);
    rig->answers_probes = false;
    rig->exit(1);
  }
  EXPECT_NE(masked.live(), nullptr);
  indexed.send(event::Probed{"timed out"});
  indexed.pass(5s);
  EXPECT_EQ(indexed.status().state, waiting);
  indexed.send(event::Probed{});
  EXPECT_NE(indexed.live(), nullptr);
}

TEST(Lifecycle, ALostCardsWorkerIsMissingUntilItReturns) {
  CoreRig rig(job_with(rated + "tune: -a 1"), {card(1), card(2)});
  rig.work(1min);
  rig.set_present(0, false);
  rig.work(1min);
  EXPECT_EQ(rig.status().state, running) << "it is still making progress";
  rig.pass(1min);
  EXPECT_EQ(rig.status().state, missing);
  EXPECT_NE(rig.live(), nullptr) << "it may only be pausing, and could not be started again";
  rig.set_present(0, true);
  EXPECT_EQ(rig.status().restarts, 1);
  EXPECT_EQ(rig.tune(), "-a 1");
}

TEST(Lifecycle, AProbeThatBeganBeforeACardWasLostStartsNobody) {
  CoreRig rig(job_with("args: '{device.index}'"), {card(1, "amd"), card(2, "amd")});
  rig.pass(30s);
  rig.answers_probes = false;
  rig.exit(1, 1);
  rig.fail("CL_DEVICE_NOT_AVAILABLE", 0);
  rig.send(event::Probed{});
  EXPECT_EQ(rig.live(1), nullptr);
}

TEST(Lifecycle, ANewWorkerWaitsForTheOldOneInItsDirectory) {
  CoreRig rig(job_with("workdir: w\ndevices: {pci: '01:00.0'}"), {card(1), card(2)});
  rig.obeys_signal = false;
  rig.reload(job_with("workdir: w\ndevices: {pci: '02:00.0'}"));
  EXPECT_EQ(rig.launches, 1);
  rig.pass(30s);
  EXPECT_EQ(rig.launches, 2);
}

TEST(Lifecycle, AStopByHandIsRememberedAndMayBeTimed) {
  CoreRig rig(job_with(""), {card(1), card(2)});
  rig.command(Verb::stop, "j/01:00.0/0");
  rig.send(event::Commanded{Verb::stop, "0000:02:00.0", 1h});
  CoreRig next(job_with(""), {card(1), card(2)}, rig.saved);
  EXPECT_EQ(next.launches, 0);
  next.pass(1h);
  EXPECT_EQ(std::pair(next.status(0).state, next.status(1).state), std::pair(stopped, running));
}

TEST(Lifecycle, HeatStopsACardUntilItHasCooled) {
  CoreRig rig(job_with(""), {card(1), card(2)});
  const auto read = [&](double temperature) {
    rig.send(event::Sensed{rig.status().name.device.id, {.temperature = temperature, .temperature_limit = 90}});
    rig.pass(1s);
    return rig.status().state;
  };
  EXPECT_THAT((std::vector{read(89), read(511), read(90), read(81), read(80), read(95)}),
              ::testing::ElementsAre(running, running, waiting, waiting, running, waiting));
  EXPECT_THAT(*rig.status().reason, HasSubstr("95 °C; the limit is 90 °C"));
  rig.pass(10min);
  EXPECT_EQ(rig.status().state, running) << "a silent sensor must not idle the card for ever";
  EXPECT_EQ(rig.status(1).restarts, 0);
}

TEST(Report, FitsAnyScreen) {
  std::vector<DeviceFacts> cards;
  for (unsigned bus = 1; bus <= 16; ++bus) cards.emplace_back(card(bus)).name += " with a very long name \x1b[2J";
  CoreRig rig(job_with(rated + "instances: 4\ntune: -a 1"), cards);
  rig.work(1min, 123456, 1s);
  rig.fail("CL_INVALID_VALUE " + std::string(400, 'x'), 63);
  const Snapshot snapshot = core::snapshot(rig.state, rig.now);
  for (const std::size_t width : {20, 79, 100, 200}) {
    const Words frame = report::console_lines(snapshot, {width, 24}, {});
    EXPECT_LE(frame.size(), 24);
    for (const auto& line : split(report::status_text(snapshot, {width}) + join(frame, "\n"), '\n')) {
      EXPECT_LE(text_width(line), width) << line;
      EXPECT_EQ(line, printable(line));
    }
  }
  EXPECT_THAT(join(report::console_lines(snapshot, {79, 24}, {})), HasSubstr("more; `gpusup status` lists them all"));
}

}  // namespace
}  // namespace gpusup::testing
