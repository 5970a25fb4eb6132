#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "os/posix/spawn.hpp"
#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Control = Sandbox;

TEST_F(Control, ExitStatusesSayWhatIsWrong) {
  EXPECT_EQ(gpusup({"status"}).status, 3);
  EXPECT_EQ(gpusup({"reload"}).status, 3);
  EXPECT_THAT(gpusup({"stauts"}).err, HasSubstr("Did you mean `status`?"));
  EXPECT_EQ(gpusup({"status", "--jsn"}).status, 2);
  EXPECT_EQ(gpusup({"run", "-c", "absent.yaml"}).status, 2);
  configure("hang", "workdir: same");
  const Outcome refused = gpusup({"run"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("would both work in"));
  EXPECT_FALSE(exists(folder / "same"));
}

TEST_F(Control, InitWritesAConfigThatPlansAndNeverOverwrites) {
  EXPECT_EQ(gpusup({"init"}).status, 0);
  EXPECT_THAT(gpusup({"plan"}).out, AllOf(HasSubstr("burn --device 0 --unroll 64"), HasSubstr("gpusup.yaml:14 (tune)"),
                                          HasSubstr("2 workers would run")));
  EXPECT_EQ(gpusup({"init"}).status, 2);
  EXPECT_FALSE(exists(folder / "state"));
}

TEST_F(Control, PlanWarnsOfAFileThatTheWorkerWillNotFind) {
  write_text(folder / "hashes.txt", "");
  configure("hashes.txt");
  const Outcome planned = gpusup({"plan"});
  EXPECT_EQ(planned.status, 0);
  EXPECT_THAT(planned.err, HasSubstr("\"{config_dir}/hashes.txt\""));
}

TEST_F(Control, AReloadTouchesOnlyWhatChangedAndABadOneNothing) {
  set_driver("nvidia", nvidia_platform + nvidia_card(1) + nvidia_card(2) + nvidia_card(3));
  configure("'rate:5'");
  start();
  json kept = await_rate(0), retuned = await_rate(1), disabled = await_rate(2);
  for (const auto& [slip, message] : {std::pair("\tinstances: 2", "tab"), std::pair("tune: \"-a", "never closed")}) {
    configure("'rate:9'", slip);
    const Outcome refused = gpusup({"reload"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, AllOf(HasSubstr("gpusup.yaml:5:"), HasSubstr(message)));
  }
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("reload was refused"));
  configure("'rate:5'",
            "watchdog: {stall: 1h}\nper_device: [{match: {pci: '02:00.0'}, tune: -a}, {match: {pci: '03:00.0'}, "
            "enabled: false}]");
  EXPECT_EQ(gpusup({"reload"}).out, "Reloaded: 1 worker unchanged, 1 changed, 0 added, 1 removed.\n");
  EXPECT_TRUE(eventually([&] { return status()["workers"].size() == 2; }));
  await_rate(1, retuned);
  EXPECT_FALSE(is_alive(disabled["pid"]));
  EXPECT_EQ(worker(0)["pid"], kept["pid"]);
}

TEST_F(Control, AStopByHandOutlivesTheSupervisorUnlessItIsTimed) {
  configure("'rate:5'");
  start();
  json second = await_rate(1);
  EXPECT_THAT(gpusup({"stop", "j/01:00.0/1"}).err, HasSubstr("Did you mean `j/01:00.0/0`?"));
  gpusup({"stop", "j/01:00.0/0"});
  gpusup({"stop", "GPU-00000000-0000-0000-0000-000000000002", "--for", "200ms"});
  await_rate(1, second);
  stop();
  start();
  await_rate(1);
  EXPECT_EQ(worker(0)["state"], "stopped");
  EXPECT_EQ(gpusup({"status"}).status, 0);
  gpusup({"start", "j"});
  await_rate(0);
}

TEST_F(Control, FinishedWorkIsNotRepeatedUnasked) {
  configure("'exit:0'", "done: {exit: 0}");
  for (int round = 0; round < 2; ++round) {
    if (supervisor != 0) stop();
    start();
    EXPECT_EQ(lines_in(await_state(0, "done"), "launches").size(), 1);
  }
  gpusup({"start"});
  EXPECT_EQ(lines_in(await_state(0, "done"), "launches").size(), 2);
}

TEST_F(Control, MoveHandsOverADirectoryAndDeletesNothing) {
  configure("'rate:5'");
  start();
  json target = await_rate(0), source = await_rate(1);
  write_text(fs::path(source["workdir"].get<std::string>()) / "precious", "work\n");
  EXPECT_THAT(gpusup({"move", "j/02:00.0/0", "j/01:00.0/0"}).err, HasSubstr("Stop it first"));
  configure("'rate:5'", "devices: {pci: '01:00.0'}");
  gpusup({"reload"});
  EXPECT_TRUE(eventually([&] { return status()["workers"].size() == 1; }));
  EXPECT_EQ(status()["unowned_directories"], json::array({source["workdir"]}));
  EXPECT_EQ(gpusup({"move", "j/02:00.0/0", "j/01:00.0/0"}).status, 0);
  EXPECT_EQ(lines_in(await_rate(0, target), "precious"), Words{"work"});
  const std::string aside = status()["unowned_directories"].at(0);
  EXPECT_TRUE(exists(fs::path(aside) / "checkpoint"));
  stop();
  EXPECT_EQ(gpusup({"move", aside, "j/01:00.0/0"}).status, 0);
  EXPECT_EQ(lines_in(target, "precious"), Words{});
}

TEST_F(Control, MoveLeavesTheConfigsFolderAndItsWorkerAlone) {
  configure("'rate:5'", "devices: {pci: '01:00.0'}\nworkdir: .");
  start();
  json running = await_rate();
  const fs::path outside = folder.string() + " old";
  write_text(outside / "checkpoint", "");
  const Outcome refused = gpusup({"move", outside, "j"});
  EXPECT_EQ(fs::remove_all(outside), 2);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("holds the config or the program"));
  EXPECT_EQ(await_rate()["pid"], running["pid"]);
}

TEST_F(Control, PlanWarnsOfArgumentsThatWillNotMeanWhatTheySeem) {
  configure("--block 256, -w, 1", "devices: {pci: '01:00.0'}\ntune: -w 2\nworkdir: olld");
  EXPECT_THAT(gpusup({"plan"}).err, AllOf(HasSubstr("as one argument"), HasSubstr("`-w` is in `tune` and"),
                                          HasSubstr("olld does not exist")));
  write_text(folder / "script", "#!/bin/sh\r\necho hi\r\n");
  permissions(folder / "script", fs::perms::owner_all);
  write_text(folder / "gpusup.yaml", "jobs: {j: {command: [./script]}}");
  EXPECT_THAT(gpusup({"plan"}).err, HasSubstr("Windows line endings"));
}

TEST_F(Control, LogsCanBeFollowedAcrossRotations) {
  configure("'follow:{config_dir}/text'", "", "logs: {size: 2KB, files: 20}");
  write_text(folder / "text", "first \x1b]0;title\a\xc2\x9b\n");
  start();
  ASSERT_TRUE(eventually([&] { return contains(gpusup({"logs", "j"}).out, "j/02:00.0/0 | first ??\n"); }));
  EXPECT_EQ(split(gpusup({"logs", "01:00.0", "-n", "1"}).out, '\n').size(), 2);
  start_program({BIN_DIR "/gpusup", "logs", "-f", "01:00.0"}, "follow");
  for (const char* word : {"second", "third"}) {
    write_text(folder / "text", word + std::string(300, '.') + "\n");
    EXPECT_TRUE(eventually([&] {
      return std::ranges::count_if(read_lines(folder / "follow.out"), [&](auto& l) { return contains(l, word); }) > 15;
    }));
  }
  EXPECT_EQ(gpusup({"logs", "nobody"}).status, 2);
}

TEST_F(Control, TheSocketIsPrivateAndBadClientsHurtNobody) {
  env["GPUSUP_STATE_DIR"] = folder / std::string(150, 'd');
  fs::create_directory_symlink(env["GPUSUP_STATE_DIR"], folder / "s");
  configure("'rate:5'");
  start();
  json running = await_rate();
  const fs::path path = folder / "s/control.sock";
  EXPECT_EQ(fs::status(path).permissions(), static_cast<fs::perms>(0660));
  std::vector<os::Descriptor> clients;
  for (int i = 0; i < 200; ++i) {
    const int client = clients.emplace_back(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    sockaddr_un address{.sun_family = AF_UNIX};
    path.string().copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(connect(client, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    const Words messages{"",
                         "{\"version\":1",
                         "\xff\xfe\n",
                         std::string(50'000, '['),
                         std::string(10'000, '[') + "\n",
                         "{\"version\":1,\"command\":7}\n"};
    const std::string& message = messages[static_cast<std::size_t>(i) % messages.size()];
    send(client, message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  EXPECT_EQ(worker()["pid"], running["pid"]);
}

TEST_F(Control, TheConsoleFollowsTheTerminalsSizeAndGivesItBack) {
  configure("'rate:5'", "instances: 8");
  start();
  await_rate(15);
  const auto pty = os::open_channel(true);
  const pid_t console = start_program({BIN_DIR "/gpusup", "status", "--watch"}, "", pty->theirs.get());
  std::string screen;
  const auto shows = [&](const std::string& text) {
    return eventually([&] {
      std::array<char, 4096> buffer{};
      screen.append(buffer.data(), static_cast<std::size_t>(
                                       std::max<ssize_t>(read(pty->ours.get(), buffer.data(), buffer.size()), 0)));
      return contains(screen, text);
    });
  };
  EXPECT_TRUE(shows("j/02:00.0/7") && shows("▇▇▇"));
  const winsize small{.ws_row = 12, .ws_col = 80};
  ioctl(pty->ours.get(), TIOCSWINSZ, &small);
  EXPECT_TRUE(shows("more; `gpusup status` lists them all"));
  kill(console, SIGINT);
  EXPECT_TRUE(shows("\x1b[?1049l"));
  EXPECT_EQ(wait_for(console), 0);
  EXPECT_THAT(screen, Not(HasSubstr("\x1b[2J")));
}

}  // namespace
}  // namespace gpusup::testing
