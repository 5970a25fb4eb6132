#include <gmock/gmock.h>

#include <random>

#include "observe/interpret.hpp"
#include "observe/lines.hpp"
#include "support/pure_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Optional;

Words lines_of(const Words& chunks) {
  Words lines;
  observe::LineSplitter splitter;
  const auto keep = [&](std::string_view line) { lines.emplace_back(line); };
  for (const auto& chunk : chunks) splitter.feed(chunk, keep);
  splitter.finish(keep);
  return lines;
}

Observation read(const std::string& keys, const std::string& line) {
  return observe::interpret(line, plan_text(job_with(keys)).launches.at(0));
}

std::optional<double> rate_in(const std::string& throughput, const std::string& line) {
  const auto reading = read("throughput: " + throughput, line).reading;
  return reading ? std::optional(reading->rate) : std::nullopt;
}

TEST(Lines, SplitAtCrAndLfWithoutTerminalCodes) {
  EXPECT_THAT(lines_of({"a\r\nb\r   \rc \x1b[1;32mgreen\x1b[0m\a\n\x1b]0;title\ad\x1b(B\x1b]8;;x\x1b\\e"}),
              ElementsAre("a", "b", "c green", "de"));
}

TEST(Lines, AreBounded) {
  EXPECT_THAT(lines_of({std::string(9000, 'x'), std::string(9000, 'x') + "\nnext\n"}),
              ElementsAre(std::string(4096, 'x'), "next"));
}

TEST(Lines, DoNotDependOnHowTheBytesArrive) {
  std::mt19937 random(3);
  const std::string alphabet = "abc 12\r\n\t\x1b[];m\a\xc3\xa9";
  for (int round = 0; round < 500; ++round) {
    Words chunks{""};
    for (int i = 0; i < 120; ++i) {
      if (random() % 9 == 0) chunks.emplace_back();
      chunks.back() += alphabet[random() % alphabet.size()];
    }
    ASSERT_EQ(lines_of(chunks), lines_of({join(chunks, "")}));
  }
}

TEST(Rates, PrefixesConvertToTheJobsUnit) {
  for (const char* pattern :
       {"': +([0-9.,]+)'", "': +([0-9.,]+) (.?H/s)'", "': +([0-9.,]+) ([kMG]?)H/s'", "': +([0-9.,]+ .?H/s)'"}) {
    const std::string throughput = std::string("{unit: MH/s, pattern: ") + pattern + "}";
    for (const char* printed :
         {"59056.8 kH/s (6ms)", "59.0568 MH/s", "59056800 H/s", "0.0590568 GH/s", "59,056.8 kH/s", "59,0568 MH/s"}) {
      EXPECT_THAT(rate_in(throughput, std::string("Speed.#2..: ") + printed), Optional(DoubleNear(59.0568, 1e-9)))
          << pattern << printed;
    }
  }
  EXPECT_EQ(rate_in("{unit: Keys/s, pattern: '(\\d+)'}", "5 kKeys/s"), 5000);
  EXPECT_EQ(rate_in("{unit: H/s, pattern: '(\\d+)'}", "5 Mistakes"), 5);
}

TEST(Rates, TheNumberBeforeTheUnitIsTheRate) {
  EXPECT_EQ(rate_in("{unit: MH/s, pattern: 'GPU (\\d+) speed ([0-9.]+)'}", "GPU 1 speed 54 MH/s"), 54);
  EXPECT_EQ(rate_in("{unit: MH/s, pattern: '(speed) (\\d+(\\.\\d+)?)'}", "speed 54.5"), 54.5);
  EXPECT_EQ(rate_in("{unit: MH/s, pattern: 'speed ([0-9.]+)'}", "speed 5,432.5 MH/s"), 5432.5);
  EXPECT_EQ(rate_in("{unit: MH/s, pattern: 'speed,([0-9.]+)'}", "speed,5,432,ok"), 5);
  EXPECT_EQ(rate_in("{unit: H/s, pattern: '(\\d+) n/a (.?H/s)'}", "7 n/a kH/s"), 7000);
}

TEST(Rates, TimesPerStepBecomeRates) {
  EXPECT_THAT(rate_in("{unit: us/it, pattern: ' (\\d+)$'}", "1257787 91d0e6e562cb2541 400"),
              Optional(DoubleNear(2500, 1e-9)));
  EXPECT_THAT(rate_in("{unit: us/it, pattern: '([0-9.]+) .s/it'}", "0.4 ms/it; ETA"), Optional(DoubleNear(2500, 1e-9)));
  EXPECT_EQ(rate_in("{unit: us/it, pattern: '(\\d+)'}", "0"), std::nullopt);
  EXPECT_EQ(Unit("ms/bit").of_rate(), "bit/s");
}

TEST(Rates, NonNumbersAreNoReading) {
  for (const char* value : {"n/a", "nan", "inf", "-5", "1e999", "1.2.3"}) {
    EXPECT_EQ(rate_in("{unit: H/s, pattern: 'speed (\\S+)'}", std::string("speed ") + value), std::nullopt) << value;
  }
}

TEST(Rates, ArePrintedUnderAHandyPrefix) {
  EXPECT_EQ(format_rate(66310, "GFLOP/s"), "66.31 TFLOP/s");
  EXPECT_EQ(format_rate(2331.5, "it/s"), "2332 it/s");
  EXPECT_EQ(format_rate(59056800, "H/s"), "59.06 MH/s");
  EXPECT_EQ(format_rate(16783, "GHz-d/day"), "16783 GHz-d/day");
}

TEST(Errors, AreKnownWithoutAProfile) {
  using enum FailureKind;
  const std::vector<std::pair<std::string, std::optional<FailureKind>>> lines{
      {"Exception gpu_error: INVALID_WORK_GROUP_SIZE (-54) kfftMidIn", invalid_argument},
      {"error CL_INVALID_KERNEL_ARGS when calling", invalid_argument},
      {"ERROR: unknown option '-tune'", invalid_argument},
      {"hashcat: unrecognized option '--tune'", invalid_argument},
      {"Argument '-yield' '' not understood", invalid_argument},
      {"One or more arguments are invalid", invalid_argument},
      {"terminate called after throwing an instance of 'std::invalid_argument'", invalid_argument},
      {"cudaErrorInvalidConfiguration", invalid_argument},
      {"gpu_error: OUT_OF_RESOURCES fftW", out_of_resources},
      {"CUDA error: out of memory", out_of_resources},
      {"std::bad_alloc", out_of_resources},
      {"clGetPlatformIDs(): CL_PLATFORM_NOT_FOUND_KHR", device_lost},
      {"GPU has fallen off the bus", device_lost},
      {"BUILD_PROGRAM_FAILURE clBuildProgram", crashed},
      {"shmget in attach_shmem: Invalid argument", std::nullopt},
      {"config: -DIN_WG=2048", std::nullopt},
      {"shares: 10 valid, 0 invalid", std::nullopt}};
  for (const auto& [line, kind] : lines) {
    const auto error = read("", line).error;
    EXPECT_EQ(error ? std::optional(error->kind) : std::nullopt, kind) << line;
  }
}

TEST(Errors, AJobCanAddAndExcuseThem) {
  EXPECT_EQ(read("errors: [{pattern: ' EE ', kind: wrong_result}]", "1 EE 400").error->kind, FailureKind::wrong_result);
  EXPECT_FALSE(read("harmless: retrying", "BUILD_PROGRAM_FAILURE, retrying").error);
}

TEST(Errors, HideSecretsAndControlCharacters) {
  EXPECT_EQ(read("args: [!secret pw1]\nenv: {TOKEN: abcdefgh}", "unknown option pw1 abcdefgh \xc2\x9b\xff").error->line,
            "unknown option *** *** ???");
}

TEST(DeviceLine, ConfirmsOrContradictsTheCard) {
  const std::string keys = "lines: {device: 'using (.*)'}";
  EXPECT_TRUE(read(keys, "using card at 0000:01:00.0").confirms_device);
  EXPECT_EQ(read(keys, "using card at 02:00.0").error->kind, FailureKind::wrong_device);
  EXPECT_EQ(read(keys, "using GPU-" + *card(2).uuid).error->kind, FailureKind::wrong_device);
  EXPECT_FALSE(read(keys, "using some card").any());
}

}  // namespace
}  // namespace gpusup::testing
