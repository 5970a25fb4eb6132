#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "support/pure_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::HasSubstr;

Planned with_knobs(const std::string& keys) {
  return plan_text(job_with(R"(reserved: [-device]
knobs:
  wg: {flag: --wg, values: [32, 64, 128, 2048]}
  block: {flag: -block, min: 2, max: 32766, step: 2, default: 1024}
  fetch: {flag: -fetch, min: 1, default: 512}
  sleep: {flag: -sleep, type: switch}
  fft: {flag: -fft, pattern: '^\d+[KM]$'}
  no_asm: {flag: -use, key: NO_ASM, type: switch}
  in_wg: {flag: -use, key: IN_WG}
  first: {flag: -tune, id: 1, fields: {x: {min: 1}, y: {min: 1}, z: {values: [1]}}}
  second: {flag: -tune, id: 2, fields: {x: {min: 1}, y: {default: 1}, z: {default: 1}}}
constraints: ["wg <= device.max_work_group", "block % fetch == 0", "first.x * first.y * first.z <= device.max_work_group"]
)" + keys));
}

TEST(Tune, LayersOverrideSettingBySetting) {
  EXPECT_EQ(plan_text(job_with("tune: -a 1 -b -2.5 --c=3 -t 1 2 -t 3 4\nper_device:\n  - {match: {}, tune: --c 4 -d}\n "
                               " - {match: {}, tune: {-a: null}}\n"
                               "  - {match: {vendor: amd}, tune: -b 0}"))
                .arguments(),
            "-b -2.5 --c 4 -t 1 2 -t 3 4 -d");
}

TEST(Tune, GoesWhereThePlaceholderIs) {
  EXPECT_EQ(
      plan_text(job_with("args: [a, '{tune}', z]\ntune: -x 1\nper_device: [{match: {}, args: [own]}]")).arguments(),
      "a -x 1 z own");
}

TEST(Tune, KeysAndIdsAreSettingsOfTheirOwn) {
  EXPECT_EQ(with_knobs("tune: -use NO_ASM,IN_WG=64 -tune 1 64 4 1 -tune 2 8 1 1\nper_device: [{match: {}, tune: -use "
                       "IN_WG=128 -tune 2 16 1 1}]")
                .arguments(),
            "-use NO_ASM,IN_WG=128 -tune 1 64 4 1 -tune 2 16 1 1");
}

TEST(Tune, AMapGivesTheSameWords) {
  EXPECT_EQ(with_knobs("tune: {wg: 64, sleep: true, no_asm: yes, in_wg: 8, first: [64, 4, 1], fft: 4M}").arguments(),
            "--wg 64 -sleep -use NO_ASM,IN_WG=8 -tune 1 64 4 1 -fft 4M");
  EXPECT_EQ(with_knobs("tune: -sleep --wg 64\nper_device: [{match: {}, tune: {sleep: false}}]").arguments(), "--wg 64");
}

TEST(Tune, MalformedSettingsAreRefusedBeforeLaunch) {
  const std::vector<std::pair<std::string, std::string>> slips{
      {"-tune 1 64 4", "`-tune` needs 4 numbers, but `-tune 1 64 4` has 3"},
      {"-tune 1 64 4", "Did you mean `-tune 1 64 4 1`?"},
      {"-tune 3 1 1 1", "must be 1 or 2"},
      {"--wg 64 128", "Did you mean `--wg 64`?"},
      {"--wg 48", "takes one of 32, 64"},
      {"--wgg 64", "Did you mean `--wg`?"},
      {"-use NOASM", "Did you mean `NO_ASM`?"},
      {"-use IN_WG", "IN_WG=<in_wg>"},
      {"-use", "incomplete"},
      {"-block 7", "steps of 2"},
      {"-block 40000", "at most 32766"},
      {"-block 1,024", "a whole number"},
      {"-fft big", "matches"},
      {"-block 100 -fetch 30", "breaks the rule `block % fetch == 0` (block = 100, fetch = 30)"},
      {"-fetch 300", "block = 1024"},
      {"--wg 32 --wg 64", "set twice"},
      {"-device 1", "Move it to `args`"},
      {"64 --wg", "is not a flag"},
      {"{wgg: 1}", "Did you mean `wg`?"}};
  for (const auto& [tune, message] : slips) {
    const Planned planned = with_knobs("tune: " + tune);
    EXPECT_TRUE(planned.diagnostics.has_errors() && planned.launches.empty()) << tune;
    EXPECT_THAT(planned.messages(), HasSubstr(message));
  }
}

TEST(Tune, ASettingBeyondOneCardIsLeftOutThere) {
  const Planned planned =
      with_knobs("tune: -tune 1 64 32 1 --wg 64 -sleep\nper_device: [{match: {}, tune: --wg 2048}]");
  EXPECT_EQ(planned.messages(), "");
  EXPECT_EQ(planned.arguments(), "--wg 64 -sleep");
}

TEST(Tune, UndeclaredSettingsPassWhenAllowed) {
  EXPECT_EQ(with_knobs("other_settings: allow\ntune: -new 1 -use PAD=2,NO_ASM").arguments(),
            "-new 1 -use PAD=2,NO_ASM");
}

TEST(Tune, RulesAreCheckedThemselves) {
  EXPECT_THAT(plan_text(job_with("knobs: {wg: {flag: --wg}}\nconstraints: ['wgg < 4']")).messages(),
              HasSubstr("Did you mean `wg`?"));
  EXPECT_THAT(plan_text(job_with("knobs: {a: {flag: -x}, b: {flag: -x}}")).messages(), HasSubstr("the same flag"));
  EXPECT_THAT(plan_text(job_with("knobs: {a: {values: [1]}}")).messages(), HasSubstr("needs a `flag`"));
}

TEST(Constraint, AgreesWithCOnRandomValues) {
  const auto expression = Expression::parse("a - b - c * 2 < -a % (c + 9) || !(b / 2 >= c) && a != b == (c <= 010)");
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto draw = [&] { return static_cast<std::int64_t>(random() % 21) - 8; };
    const std::int64_t a = draw(), b = draw(), c = draw();
    EXPECT_EQ(expression->holds({{"a", a}, {"b", b}, {"c", c}}),
              a - b - c * 2 < -a % (c + 9) || (b / 2 < c && (a != b) == (c <= 10)));
  }
}

TEST(Constraint, UnknownAndUndefinedValues) {
  const auto holds = [](const char* text) { return Expression::parse(text)->holds({}); };
  EXPECT_EQ(holds("x > 1"), std::nullopt);
  EXPECT_EQ(holds("x > 1 || 1"), true);
  EXPECT_EQ(holds("0 && x"), false);
  EXPECT_EQ(holds("1 / 0 == 0"), false);
  EXPECT_EQ(holds("9223372036854775807 + 1 < 0"), false);
  for (const std::string& bad : Words{"", "a = 1", "(a", "a b", "1.5", std::string(100, '(') + "1"})
    EXPECT_FALSE(Expression::parse(bad)) << bad;
}

}  // namespace
}  // namespace gpusup::testing
