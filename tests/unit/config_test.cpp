#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "report/rig.hpp"
#include "support/pure_rig.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string errors_in(const std::string& yaml) {
  const Planned planned = plan_text(yaml);
  EXPECT_TRUE(planned.diagnostics.has_errors()) << yaml;
  return planned.messages();
}

TEST(Config, AnErrorGivesPlaceSourceAndRemedy) {
  EXPECT_EQ(errors_in(job_with("instanses: 2")),
            "rig.yaml:4:5: error: unknown key `instanses` in `j`\n"
            "    4 |     instanses: 2\n"
            "      |     ^\n"
            "  Did you mean `instances`?\n");
}

TEST(Config, AllErrorsComeAtOnce) {
  EXPECT_THAT(errors_in("jobs:\n  a: {command: [absent], instances: two}\n  b: {command: [x, '{devise.index}'], stop: "
                        "{timeout: 30}}\n"),
              AllOf(HasSubstr("no program absent"), HasSubstr("a whole number, not `two`"),
                    HasSubstr("`{device.index}`?"), HasSubstr("such as 500ms")));
}

TEST(Config, NamesEachSlip) {
  const std::vector<std::pair<std::string, std::string>> slips{
      {job_with("instances: 1\ninstances: 2"),
       "rig.yaml:5:5: error: `instances` is given twice; the first is on line 4"},
      {job_with("tune: \"-a 1\ninstances: 2"), "rig.yaml:4:11: error: this quote is never closed"},
      {job_with("tune: \"-a 1\nworkdir: \"w\""), "rig.yaml:4:11: error: this quote is never closed"},
      {job_with("args: ['a, b]"), "this quote is never closed"},
      {job_with("args: [a, b\ninstances: 2"), "rig.yaml:4:11: error: this bracket is never closed"},
      {job_with(R"(workdir: "C:\new\tool")"), "Use single quotes"},
      {job_with(R"(workdir: "C:\new\")"), "Use single quotes"},
      {job_with(R"(args: ["tools\new.exe"])"), "Windows path"},
      {job_with(R"(harmless: "\bspeed")"), "does not stay as typed"},
      {"jobs:\n\tj: {command: [x]}\n", "rig.yaml:2:1: error: this line is indented with a tab"},
      {job_with("devices: {pci: 60.0}"), "Put it in quotes"},
      {job_with("devices: 0"), "not chosen by number"},
      {job_with("devices: {pci: []}"), "has no value"},
      {job_with("devices: {vendor: nvida}"), "Did you mean `nvidia`?"},
      {job_with("devices: {name: *RTX*}"), "starts with * or &"},
      {job_with("args: [--gpu, {device.index}]"), "Put quotes around it: \"{device.index}\""},
      {job_with("tune: -a 1 \u2013b 2"), "rig.yaml:4:16: error: `\u2013b` has a typographic dash"},
      {job_with("args: [\u2014fast]"), "typographic dash"},
      {job_with("args: [-a\u00A01]"), "no-break space"},
      {job_with("workdir: \u201Cw\u201D"), "typographic quote"},
      {job_with("args: -a > log"), "needs a shell"},
      {job_with("args: ['x{tune}']"), "cannot be part of one"},
      {job_with("workdir: 'w{device.index}'"), "not a placeholder that can be used here"},
      {job_with("args: ['{var.wallet}']"), "gpusup.local.yaml"},
      {job_with("throughput: {pattern: 'speed', unit: H/s}"), "does not capture the number"},
      {job_with("throughput: {pattern: '(', unit: H/s}"), "not a valid pattern"},
      {job_with("throughput: {pattern: '(1)'}"), "needs `unit`"},
      {job_with("errors: [{pattern: x, kind: invalid_arg}]"), "must be one of invalid_argument"},
      {job_with("profile: brun"), "Did you mean `burn`?"},
      {job_with("env: {CUDA_VISIBLE_DEVICES: '{device.cuda}'}"), "isolate: false"},
      {job_with("per_device: [{instances: 2}]"), "needs `match`"},
      {job_with("trial: {timeout: 1s}"), "needs `args`"},
      {job_with("cpus: 30-32"), "CPU 32, which gpusup cannot use"},
      {job_with("instances: 2\nworkdir: w"), "would both work in"},
      {job_with("") + "  k: {command: [x]}\n", "both take 01:00.0"},
      {job_with("") + "reserve_cpus: 0-31\n", "leaves no CPU"},
      {job_with("") + "---\njobs: {}\n", "a second document"},
      {job_with("") + "rigs: [{match: {name: other}, jobs: {j: {instanses: 2}}}]\n", "Did you mean `instances`?"},
      {"version: 2\n" + job_with(""), "needs a newer gpusup"},
      {"jobs: {../j: {command: [x]}}", "cannot be the name of a job"},
      {"jobs: {j: {instances: 1}}", "has no `command`"},
      {"", "has no jobs"},
      {"jobs: {j: {command: [$HOME/absent]}}", "not expanded"},
      {"jobs: {j: {command: [absent\xe9]}}", "UTF-8"},
      {"jobs:\n  j:\n    command: /absent tools/x -a", "has spaces"},
      {job_with("args: --password !secret x"), "cannot mark a word"},
      {job_with("") + "temperature: 185", "in that range"},
      {job_with("") + "rigs: [{match: {}, jobs: {jj: {instances: 2}}}]", "Did you mean `j`?"},
      {std::string("j\0o\0", 4), "UTF-8"}};
  for (const auto& [yaml, message] : slips) EXPECT_THAT(errors_in(yaml), HasSubstr(message)) << yaml;
}

TEST(Config, RefusesInputPastItsLimits) {
  EXPECT_THAT(errors_in(std::string((1 << 20) + 1, '#')), HasSubstr("larger than 1 MiB"));
  EXPECT_THAT(errors_in("a: " + std::string(500'000, '[')), HasSubstr("nested more than 32"));
  std::string deep, bomb = "x-0: &a0 [x, x]\n";
  for (std::size_t level = 0; level < 40; ++level) {
    deep += std::string(level, ' ') + "a:\n";
    bomb += fmt::format("x-{0}: &a{0} [*a{1}, *a{1}]\n", level + 1, level);
  }
  EXPECT_THAT(errors_in(deep), HasSubstr("nested more than 32"));
  EXPECT_THAT(errors_in(bomb), HasSubstr("aliases written out"));
  std::string rules, many_settings, variables;
  for (int i = 0; i <= 1000; ++i) {
    if (i <= 256) rules += "{match: {}}, ";
    if (i < 201) many_settings += "{match: {}, tune: -a -b -c -d -e}, ";
    variables += fmt::format("V{}: x, ", i);
  }
  EXPECT_THAT(errors_in(job_with("per_device: [" + rules + "]")), HasSubstr("more than 256 `per_device` rules"));
  EXPECT_THAT(errors_in(job_with("per_device: [" + many_settings + "]")), HasSubstr("more than 1000 tune settings"));
  EXPECT_THAT(errors_in(job_with("env: {" + variables + "}")), HasSubstr("more than 1000 variables"));
  EXPECT_THAT(errors_in("a: &a [*a]"), HasSubstr("inside the value"));
  EXPECT_THAT(errors_in(","), HasSubstr("rig.yaml:1"));
  EXPECT_THAT(plan_text(job_with("instances: 600"), devices_of({platform_of("nvidia", {card(1), card(2)})})).messages(),
              HasSubstr("more than 1024 workers"));
  EXPECT_EQ(plan_text(job_with("instances: 1024")).launches.size(), 1024);
}

TEST(Config, ReadsFilesAsPeopleSaveThem) {
  const std::string clean = job_with("tune: -a 1 -b 2\ndevices: {vendor: nvidia, pci: 0000:01:00.0}");
  for (const std::string& yaml :
       {clean, "\uFEFF" + clean, replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"),
        "---\n" + clean + "...\n", "```yaml\n" + clean + "```\n",
        replace_all(replace_all(clean, "  ", "\u00A0\u00A0"), "tune: -a 1", "tune:\u00A0-a\u00A01"),
        replace_all(clean, "nvidia", "NVIDIA"), replace_all(clean, "0000:01:00.0", "00000000:01:00.0"),
        replace_all(clean, "0000:01:00.0", "'1:0.0'"), replace_all(clean, "-a 1 -b 2", "\"-a 1\n      -b 2\""),
        replace_all(clean, "-a 1 -b 2", ">\n      -a 1\n      -b 2"),
        replace_all(clean, "-a 1 -b 2", "[-a 1, -b, 2]  # it's \"fine"),
        replace_all(clean, "-a 1 -b 2", "{-a: 1, -b: 2}")}) {
    const Planned planned = plan_text(yaml);
    ASSERT_EQ(planned.messages(), "") << yaml;
    EXPECT_EQ(planned.arguments(), "-a 1 -b 2") << yaml;
  }
}

TEST(Config, ScalarsReachTheWorkerAsTyped) {
  const Planned planned = plan_text(
      job_with("args: [010, 1.50, 0x10, yes, null, ~, 1e3, '{\"a\":{\"b\":1}}', '${HOME}', '{{x}}']\ninstances: 010"));
  EXPECT_EQ(planned.arguments(), "010 1.50 0x10 yes null ~ 1e3 {\"a\":{\"b\":1}} ${HOME} {x}");
  EXPECT_EQ(planned.launches.size(), 10);
}

TEST(Config, MergeKeysAreApplied) {
  const Planned planned = plan_text(
      "x-base: &base {command: [prog], args: [a], instances: 3}\njobs:\n  j:\n    instances: 2\n    <<: *base\n");
  EXPECT_EQ(planned.launches.size(), 2);
  EXPECT_EQ(planned.arguments(), "a");
}

TEST(Config, AJobOverridesItsProfileKeyByKey) {
  const Planned planned = plan_text(job_with("profile: mine\nstop: {timeout: 5s}\ntune: -b 9\nenv: {B: job}"),
                                    devices_of({platform_of("amd", {card(1, "amd")})}),
                                    {{"/rig/profiles/mine.yaml",
                                      "version: 1\ndevice_args: [-d, '{device.index+1}']\nstop: {signal: "
                                      "SIGTERM}\ntune: -a 1 -b 2\nenv: {A: profile, B: profile}"}});
  EXPECT_EQ(planned.arguments(), "-d 1 -a 1 -b 9");
  const Launch& launch = planned.launches.at(0);
  EXPECT_EQ(launch.job->stop, (Stop{StopSignal::terminate, 5s}));
  EXPECT_EQ(launch.env.at("A").text + launch.env.at("B").text, "profilejob");
}

TEST(Config, RigsEntriesApplyByNameAndLabelInOrder) {
  const Planned planned = plan_text(
      job_with("tune: -a 1 -b 1 -c 1\nargs: ['{rig}', '{var.user}']\nper_device: [{match: {}, tune: -c 4}]") + R"(
rigs:
  - {match: {name: "barn-*"}, jobs: {j: {tune: -a 2 -c 2}}}
  - {match: {label: hot}, jobs: {j: {tune: -b 3, instances: 2}}}
  - {match: {name: attic-1}, jobs: {j: {tune: -a 9}}}
)",
      devices_of({platform_of("nvidia", {card(1)})}),
      {{"/rig/gpusup.local.yaml", "name: barn-2\nlabels: [hot]\nvars: {user: me}"}});
  EXPECT_EQ(planned.arguments(1), "barn-2 me -a 2 -b 3 -c 4");
}

TEST(Config, SecretsStayOutOfErrors) {
  EXPECT_THAT(errors_in(job_with("env: {KEY: !secret hunter2, 'A B': 1}")), Not(HasSubstr("hunter2")));
}

TEST(Config, TheStarterConfigWorksOnGpusAndOnCpus) {
  DeviceFacts cpu{.name = "cpu", .type = DeviceType::cpu, .limits = {.max_work_group = 4096}};
  for (const auto& devices :
       {devices_of({platform_of("nvidia", {card(1)})}), devices_of({platform_of("pocl", {cpu})})}) {
    const std::string text = report::starter_config(devices);
    EXPECT_EQ(plan_text(text, devices).arguments(), "burn --device 0 --unroll 64");
    const std::string with_rule = replace_all(replace_all(text, "# per_device", "per_device"), "    #   ", "      ");
    EXPECT_EQ(plan_text(with_rule, devices).arguments(), "burn --device 0 --unroll 64 --wg 128");
  }
}

TEST(Config, EveryExampleInTheDocsLoads) {
  int examples = 0;
  const auto check = [&](const std::filesystem::path& file) {
    std::ifstream stream(file);
    const std::string text(std::istreambuf_iterator<char>(stream), {});
    Words blocks = file.extension() == ".yaml" ? Words{text} : Words{};
    for (auto at = text.find("```yaml\n"); at != std::string::npos; at = text.find("```yaml\n", at + 1)) {
      blocks.push_back(text.substr(at + 8, text.find("```", at + 8) - at - 8));
    }
    for (const auto& block : blocks) {
      const bool is_local = block.starts_with("# gpusup.local.yaml");
      const Loaded loaded = is_local ? load_text(job_with(""), {{"/rig/gpusup.local.yaml", block}})
                                     : load_text(contains(block, "jobs:") ? block : job_with("") + block);
      EXPECT_EQ(loaded.messages(), "") << file;
      ++examples;
    }
  };
  check(SOURCE_DIR "/README.md");
  for (const char* folder : {SOURCE_DIR "/docs", SOURCE_DIR "/config"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".md" || entry.path().extension() == ".yaml") check(entry.path());
    }
  }
  EXPECT_GE(examples, 5);
}

}  // namespace
}  // namespace gpusup::testing
