#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>

#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class CardSensors : public Sandbox {
 protected:
  void set_nvml(unsigned bus, const std::string& reading, int value) {
    write_text(folder / fmt::format("nvml/0000:{:02x}:00.0/{}", bus, reading), std::to_string(value));
  }
  void set_sysfs(unsigned bus, const std::string& file, long value) {
    write_text(folder / fmt::format("sys/bus/pci/devices/0000:{:02x}:00.0/{}", bus, file),
               std::to_string(value) + "\n");
  }
  void begin(const std::string& rig_keys = "") {
    configure("'rate:50'", "", "sensors: {every: 50ms}\n" + rig_keys);
    start();
  }
  json await_reading(std::size_t device, const std::string& key) {
    json found;
    EXPECT_TRUE(eventually([&] { return (found = status()["devices"][device])[key].is_number(); })) << key;
    return found;
  }
};

TEST_F(CardSensors, NvmlGivesReadingsAndRatePerWatt) {
  set_nvml(1, "temperature", 61);
  set_nvml(1, "milliwatts", 200'000);
  begin();
  await_rate();
  json card = await_reading(0, "power_w");
  EXPECT_EQ(card["temperature_c"], 61);
  EXPECT_TRUE(card["fan_percent"].is_null());
  EXPECT_EQ(status()["totals"][0]["rate_per_watt"], 0.25);
  EXPECT_THAT(gpusup({"status"}).out, AllOf(HasSubstr("61°C"), HasSubstr("200 W"), HasSubstr("0.25 MH/s per watt")));
}

TEST_F(CardSensors, HwmonServesAmdAndIntel) {
  for (const auto& [file, value] : std::map<std::string, long>{{"temp1_input", 70'000},
                                                               {"temp1_crit", 100'000},
                                                               {"power1_average", 150'000'000},
                                                               {"pwm1", 255},
                                                               {"freq1_input", 2'000'000'000},
                                                               {"../../gpu_busy_percent", 99}}) {
    set_sysfs(1, "hwmon/hwmon3/" + file, value);
  }
  set_sysfs(2, "hwmon/hwmon1/temp2_input", 55'000);
  set_sysfs(2, "hwmon/hwmon1/energy1_input", 1'000'000);
  begin();
  json amd = await_reading(0, "temperature_c");
  for (const auto& [key, value] : std::map<std::string, double>{{"temperature_c", 70},
                                                                {"temperature_limit_c", 95},
                                                                {"power_w", 150},
                                                                {"fan_percent", 100},
                                                                {"core_clock_mhz", 2000},
                                                                {"load_percent", 99}}) {
    EXPECT_NEAR(amd[key], value, 1e-6) << key;
  }
  EXPECT_EQ(await_reading(1, "power_w")["temperature_c"], 55);
}

TEST_F(CardSensors, AHotCardRestsWhileAnothersSensorHangs) {
  for (const unsigned bus : {1, 2}) {
    set_nvml(bus, "temperature", 60);
    set_nvml(bus, "slowdown", 90);
  }
  begin("hooks: [{on: too_hot, command: [touch, hot]}]");
  json hot = await_rate(0), other = await_rate(1);
  await_reading(1, "temperature_c");
  ASSERT_EQ(mkfifo((folder / "nvml/0000:02:00.0/fan").c_str(), 0600), 0);
  EXPECT_TRUE(eventually([&] { return contains(gpusup({"status"}).out, "are stale"); }));
  EXPECT_TRUE(status()["devices"][1]["temperature_c"].is_null());
  set_nvml(1, "temperature", 93);
  EXPECT_THAT(await_state(0, "waiting")["reason"].get<std::string>(), HasSubstr("93 °C"));
  EXPECT_TRUE(eventually([&] { return exists(folder / "hot"); }));
  set_nvml(1, "temperature", 70);
  await_rate(0, hot);
  EXPECT_EQ(worker(1)["pid"], other["pid"]);
}

TEST_F(CardSensors, ADeadSensorChildIsReplaced) {
  set_nvml(1, "temperature", 60);
  begin();
  await_reading(0, "temperature_c");
  int killed = 0;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.path().filename().string()).value_or(0));
    if (process_status(pid, "PPid") == std::to_string(supervisor) &&
        contains(read_text(entry.path() / "cmdline"), "sensors"))
      killed += kill(pid, SIGKILL) + 1;
  }
  ASSERT_EQ(killed, 1);
  set_nvml(1, "temperature", 65);
  EXPECT_TRUE(eventually([&] { return status()["devices"][0]["temperature_c"] == 65; }));
}

TEST_F(CardSensors, TheDriverConfirmsOrContradictsEachWorkersCard) {
  begin();
  json right = await_rate(0), wrong = await_rate(1);
  set_nvml(1, "pid", right["pid"]);
  await_worker(0, [](json& w) { return w["device_confirmed"]; });
  set_nvml(1, "pid", wrong["pid"]);
  EXPECT_EQ(await_rate(1, wrong)["last_failure"]["kind"], "wrong_device");
}

TEST_F(CardSensors, DrmStatisticsConfirmACardThatIsReallyUsed) {
  env["GPUSUP_PROCFS"] = folder / "proc";
  for (const unsigned bus : {1, 2}) set_sysfs(bus, "hwmon/hwmon0/temp1_input", 50'000);
  begin();
  for (const auto& [index, memory] : {std::pair(1U, "12 KiB"), std::pair(0U, "900 MiB")}) {
    const fs::path process = folder / "proc" / await_rate(index)["pid"].dump();
    write_text(process / "fdinfo/5",
               fmt::format("drm-driver:\tamdgpu\ndrm-pdev:\t0000:0{}:00.0\ndrm-memory-vram:\t{}\n", index + 1, memory));
    fs::create_directories(process / "fd");
    fs::create_symlink("/dev/dri/renderD128", process / "fd/5");
  }
  await_worker(0, [](json& w) { return w["device_confirmed"]; });
  EXPECT_EQ(worker(1)["device_confirmed"], false);
}

}  // namespace
}  // namespace gpusup::testing
