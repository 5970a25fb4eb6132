// Rigs of stub cards, through the real ICD loader.

#include <fmt/format.h>

#include <csignal>

#include "support/reference_data.hpp"
#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Devices = Sandbox;

TEST_F(Devices, EveryWorkerOfThirteenMixedCardsFindsItsOwnCardByItsIndex) {
  std::string nvidia = nvidia_platform + "device=Old GeForce;pci=0001:85:02.0;query=nv\n", amd = amd_platform,
              mesa = "platform=rusticl;vendor=Mesa;suffix=MESA\n";
  for (const unsigned bus : {9, 3, 7, 1, 5}) nvidia += nvidia_card(bus);
  for (const unsigned bus : {0x84, 2, 8, 4, 10, 6}) {
    amd += amd_card(bus);
    mesa += fmt::format("device=radeonsi;vendor=AMD;pci=0000:{:02x}:00.0\n", bus);
  }
  set_driver("nvidia", nvidia);
  set_driver("amd", amd);
  set_driver(
      "mesa",
      mesa + "device=Arc;vendor=Intel;pci=0000:0c:00.0\ndevice=UHD;vendor=Intel;pci=0000:00:02.0;type=integrated\n");
  EXPECT_EQ(json::parse(gpusup({"devices", "--json"}).out)["devices"].size(), 14);
  EXPECT_THAT(gpusup({"devices"}).out, AllOf(HasSubstr("{pci: \"0000:84:00.0\"}"), HasSubstr("at most 256 threads"),
                                             HasSubstr("also in     rusticl")));

  const auto base = env;
  for (const char* isolate : {"true", "false"}) {
    configure("'{device.index}', '{device.platform}', '{device.platform_index}'", fmt::format("isolate: {}", isolate));
    json workers = json::parse(gpusup({"plan", "--json"}).out)["workers"];
    ASSERT_EQ(workers.size(), 13);
    start();
    await_worker(12, [](json& w) { return !w["last_failure"].is_null(); });
    stop();
    for (json& planned : workers) {
      for (const auto& [name, value] : planned["env"].items()) env[name] = value;
      json platforms = json::parse(run_program({BIN_DIR "/gpusup-worker", "probe"}).out)["platforms"], joined;
      env = base;
      for (json& platform : platforms) std::ranges::copy(platform["devices"], std::back_inserter(joined));
      const auto argument = [&](std::size_t n) { return std::stoul(planned["argv"][n].get<std::string>()); };
      EXPECT_EQ(joined.at(argument(1))["name"], planned["device"]["name"]);
      EXPECT_EQ(platforms.at(argument(2))["devices"].at(argument(3))["name"], planned["device"]["name"]);
    }
  }
}

TEST_F(Devices, TunesAndDirectoriesStayWithTheirCardsWhenNumbersShift) {
  set_driver("nvidia", amd_platform + amd_card(1) + amd_card(2));
  configure("'{device.index}', 'rate:5'",
            "devices: {name: 'Radeon ?'}\nper_device: [{match: {pci: '01:00.0'}, tune: -A}, {match: {pci: '02:00.0'}, "
            "tune: -B}]");
  start();
  json first = await_rate(0), second = await_rate(1);
  stop();
  set_driver("nvidia", amd_platform + amd_card(30) + amd_card(2) + amd_card(1));
  start();
  await_rate(0);
  await_rate(1);
  EXPECT_THAT(lines_in(first, "launches"), ElementsAre("0 rate:5 -A ", "2 rate:5 -A "));
  EXPECT_THAT(lines_in(second, "launches"), ElementsAre("1 rate:5 -B ", "1 rate:5 -B "));
}

TEST_F(Devices, ALostCardsWorkerNeverStartsOnItsNeighbourAndResumes) {
  set_driver("nvidia", amd_platform + amd_card(1) + amd_card(2));
  configure("'{device.index}', 'rate:5'", "",
            "expect_devices: 2\nhooks: [{on: card_lost, command: [touch, 'lost {device.pci}']}]");
  start();
  json lost = await_rate(0), neighbour = await_rate(1);
  set_driver("nvidia", amd_platform + amd_card(2));
  kill(lost["pid"], SIGKILL);
  await_state(0, "missing");
  const Outcome shown = gpusup({"status"});
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.out, AllOf(HasSubstr("its card is gone"), HasSubstr("Only 1 of the 2 cards")));
  EXPECT_TRUE(eventually([&] { return exists(folder / "lost 0000:01:00.0"); }));
  set_driver("nvidia", amd_platform + amd_card(2) + amd_card(1));
  await_rate(0);
  EXPECT_THAT(lines_in(lost, "launches"), ElementsAre("0 rate:5 ", "1 rate:5 "));
  EXPECT_EQ(worker(1)["pid"], neighbour["pid"]);
}

TEST_F(Devices, ALostCardCanBeGivenUp) {
  configure("'if:#1', 'rates:5', hang", "", "probe: {every: 100ms}");
  start();
  await_rate(1);
  set_driver("nvidia", nvidia_platform + nvidia_card(1));
  await_state(1, "missing");
  EXPECT_EQ(gpusup({"forget", "02:00.0"}).status, 0);
  EXPECT_TRUE(eventually([&] { return status()["workers"].size() == 1; }));
  EXPECT_EQ(status()["unowned_directories"].size(), 1);
}

TEST_F(Devices, ANewCardDoesNotTakeARunningWorkersDirectory) {
  set_driver("nvidia", nvidia_platform + nvidia_card(2));
  configure("'rate:5'", "workdir: mine", "probe: {every: 100ms}");
  start();
  json running = await_rate();
  set_driver("nvidia", nvidia_platform + nvidia_card(1) + nvidia_card(2));
  EXPECT_TRUE(eventually([&] { return contains(status()["problems"].dump(), "would both work in"); }));
  EXPECT_EQ(await_rate()["pid"], running["pid"]);
}

TEST_F(Devices, ALateDriverIsWaitedFor) {
  fs::remove(folder / "vendors/nvidia.icd");
  configure("'rate:5'");
  start();
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"status"}).out, "Waiting for a driver"); }));
  set_driver("nvidia", nvidia_platform + nvidia_card(1));
  EXPECT_EQ(await_rate()["id"], "j/01:00.0/0");
}

TEST_F(Devices, AHangingDriverTimesOutAndIsTriedAgain) {
  set_driver("nvidia", "hang\n");
  const Outcome listed = gpusup({"devices", "--probe-timeout", "200ms"});
  EXPECT_EQ(listed.status, 1);
  EXPECT_THAT(listed.err, HasSubstr("timed out"));
  configure("'rate:5'", "", "probe: {timeout: 1s, every: 200ms}");
  start();
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"status"}).out, "timed out"); }));
  set_driver("nvidia", nvidia_platform + nvidia_card(1));
  json running = await_rate();
  set_driver("nvidia", "crash\n");
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"status"}).out, "SIGABRT"); }));
  EXPECT_EQ(worker()["pid"], running["pid"]) << "a failed probe means unknown, not gone";
}

TEST_F(Devices, ProbesThatWillNotDieDoNotPileUpOrBlockShutdown) {
  set_driver("nvidia", "hang\n");
  inject_fault("unkillable");
  configure("'rate:5'", "", "probe: {timeout: 100ms, every: 100ms}");
  start();
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"status"}).out, "earlier device probes are stuck"); }));
}

TEST_F(Devices, PlanPlacesWorkersNearTheirCardsInAnotherMachinesTopology) {
  const fs::path xml = reference_data("topologies") / "qemu-2s2c2t-2display.xml";
  if (!exists(xml)) GTEST_SKIP() << "no reference data at " << xml;
  set_driver("nvidia", amd_platform + amd_card(0x81) + amd_card(0x41));
  configure("hang");
  json workers = json::parse(gpusup({"plan", "--json", "--topology", xml}).out)["workers"];
  EXPECT_EQ(workers[0]["cpus"], json::array({2}));
  EXPECT_GE(workers[1]["cpus"][0], 4);
  EXPECT_EQ(gpusup({"plan", "--topology", "gpusup.yaml"}).status, 2);
}

}  // namespace
}  // namespace gpusup::testing
