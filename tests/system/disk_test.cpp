#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <random>

#include "store/recall.hpp"
#include "store/schema.hpp"
#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::HasSubstr;

class Disk : public Sandbox {
 protected:
  [[nodiscard]] fs::path first_log() const {
    return folder / "state/logs/j/00000000-0000-0000-0000-000000000001/0.log";
  }
  bool status_says(const std::string& words) {
    return eventually([&] { return contains(status()["notices"].dump(), words); });
  }
  void expect_supervision_to_go_on() {
    json before = await_rate();
    kill(before["pid"], SIGKILL);
    await_rate(0, before);
  }
};

TEST_F(Disk, AFloodIsCappedOnDiskAndInMemory) {
  env["ASAN_OPTIONS"] += ":quarantine_size_mb=1";
  configure("'if:@{config_dir}/go', 'flood:200', 'rate:5'", "devices: {pci: '01:00.0'}", "logs: {size: 1MB, files: 3}");
  start();
  json quiet = await_rate();
  const auto peak_kib = [&] { return std::stol(process_status(supervisor, "VmHWM")); };
  const long before = peak_kib();
  write_text(folder / "go", "");
  gpusup({"restart"});
  await_rate(0, quiet);
  EXPECT_LT(peak_kib() - before, 60'000);
  stop();
  int files = 0;
  for (const auto& entry : fs::directory_iterator(first_log().parent_path())) {
    EXPECT_LE(entry.file_size(), 1 << 20);
    ++files;
  }
  EXPECT_EQ(files, 3);
}

TEST_F(Disk, AFullDiskDropsRecordsSaysSoAndCatchesUpLater) {
  configure("'rate:5'");
  start();
  await_rate(1);
  const rlimit full{0, RLIM_INFINITY}, roomy{RLIM_INFINITY, RLIM_INFINITY};
  ASSERT_EQ(prlimit(supervisor, RLIMIT_FSIZE, &full, nullptr), 0);
  gpusup({"stop", "02:00.0"});
  EXPECT_TRUE(status_says("Log output is being dropped"));
  EXPECT_TRUE(status_says("is not being saved"));
  EXPECT_EQ(worker()["rate"], 5);
  ASSERT_EQ(prlimit(supervisor, RLIMIT_FSIZE, &roomy, nullptr), 0);
  stop();
  start();
  await_state(1, "stopped");
}

TEST_F(Disk, ALogThatBlocksForEverStallsNobody) {
  fs::create_directories(first_log().parent_path());
  ASSERT_EQ(mkfifo(first_log().c_str(), 0600), 0);
  configure("'flood:8', 'rate:5'");
  start();
  expect_supervision_to_go_on();
  EXPECT_TRUE(status_says("the disk is slower than the output"));
}

TEST_F(Disk, AStateDirectoryThatHangsLeavesTheSupervisorInControl) {
  configure("'rate:5'");
  start();
  json victim = await_rate(0);
  await_rate(1);
  const fs::path listing = fs::directory_iterator(folder / "state/drivers")->path() / "driver.icd";
  fs::remove(listing);
  ASSERT_EQ(mkfifo(listing.c_str(), 0600), 0);
  kill(victim["pid"], SIGKILL);
  await_worker(0, [](json& w) { return w["state"] == "starting" && w["pid"].is_null(); });
  gpusup({"stop", "02:00.0"});
  await_state(1, "stopped");
}

TEST_F(Disk, AHistoryThatCouldNotBeReadIsNotOverwritten) {
  configure("'rate:5'");
  start();
  await_rate();
  gpusup({"stop", "01:00.0"});
  stop();
  {
    auto database = store::open_for_writing(folder / "state");
    database.script("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
    start();
  }
  expect_supervision_to_go_on();
  EXPECT_TRUE(status_says("is not being saved"));
  stop();
  start();
  await_state(0, "stopped");
}

TEST_F(Disk, ATerminalThatNobodyReadsStallsNobody) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  fcntl(ends[1], F_SETPIPE_SZ, 4096);
  configure("'exit:1'", "backoff: {max: 10ms}");
  supervisor = start_program({BIN_DIR "/gpusup", "run"}, "run", ends[1]);
  ASSERT_TRUE(eventually([&] { return gpusup({"status"}).status != 3; }));
  await_worker(0, [](json& w) { return w["restarts"] > 50; });
  EXPECT_EQ(stop(), 0);
  for (const int end : ends) close(end);
}

TEST_F(Disk, HistorySurvivesBeingKilledAtAnyPoint) {
  configure("'exit:1'", "backoff: {max: 10ms}");
  std::mt19937 random(5);
  std::size_t events = 0;
  for (int round = 0; round < 8; ++round) {
    start();
    const auto restarts = random() % 10;
    await_worker(0, [&](json& w) { return w["restarts"] >= restarts; });
    stop(SIGKILL);
    const auto found = store::recall_events(folder / "state", "", 100'000);
    ASSERT_TRUE(found) << found.error().text();
    EXPECT_GE(found->size(), std::exchange(events, found->size()));
  }
  EXPECT_GT(events, 8);
  auto database = store::open_for_writing(folder / "state");
  auto check = database.query("PRAGMA integrity_check");
  EXPECT_EQ(check.next() ? check.text(0) : "", "ok");
}

TEST_F(Disk, HistoryIsBounded) {
  fs::create_directories(folder / "state");
  store::open_for_writing(folder / "state")
      .script(
          "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000) INSERT INTO events (at, kind, "
          "message) SELECT i, 'old', '' FROM n");
  configure("'rate:5'");
  start();
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"rates", "j"}).out, "j/01:00.0/0  5.000 MH/s"); }));
  EXPECT_EQ(store::recall_events(folder / "state", "", 100'000)->size(), 50'000);
}

TEST_F(Disk, ADamagedHistoryIsSetAsideAndANewerOneIsLeftAlone) {
  write_text(folder / "state/history.db", std::string(5000, 'x'));
  configure("'rate:5'");
  start();
  await_rate();
  stop();
  EXPECT_EQ(read_text(folder / "state/history.db.damaged"), std::string(5000, 'x'));
  EXPECT_THAT(gpusup({"events"}).out, HasSubstr("a new one begins"));

  store::open_for_writing(folder / "state").script("PRAGMA user_version = 2");
  const std::string newer = read_text(folder / "state/history.db");
  start();
  expect_supervision_to_go_on();
  EXPECT_TRUE(status_says("from a newer gpusup"));
  stop();
  EXPECT_TRUE(read_text(folder / "state/history.db") == newer);
}

}  // namespace
}  // namespace gpusup::testing
