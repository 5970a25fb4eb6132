// The service's side of systemd's protocol, and its defaults. tests/boot has the real systemd.

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "os/posix/descriptor.hpp"
#include "support/sandbox.hpp"

namespace gpusup::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Service : public Sandbox {
 protected:
  Service() {
    env["NOTIFY_SOCKET"] = folder / "notify";
    env["GPUSUP_CONFIG"] = folder / "gpusup.yaml";
    sockaddr_un address{.sun_family = AF_UNIX};
    env["NOTIFY_SOCKET"].copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(bind(manager_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  }

  bool is_told(const std::string& text) {
    return eventually([&] {
      std::array<char, 1024> message{};
      return recv(manager_.get(), message.data(), message.size() - 1, MSG_DONTWAIT) > 0 &&
             contains(message.data(), text);
    });
  }

  void run_once_and_stop() {
    configure("'rate:5'");
    start();
    await_rate();
    stop();
  }

 private:
  os::Descriptor manager_{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

TEST_F(Service, WithNoConfigItIdlesUntilAReloadAndReportsAllAlong) {
  start();
  EXPECT_TRUE(is_told("READY=1"));
  EXPECT_TRUE(is_told("WATCHDOG=1\nSTATUS=The service is idle"));
  EXPECT_EQ(gpusup({"status"}).status, 0);
  EXPECT_EQ(status()["workers"].size(), 0);
  configure("'rate:5'", "stop: {timeout: 10m}");
  gpusup({"reload"});
  EXPECT_THAT(read_text(fmt::format("/proc/{}/environ", await_rate()["pid"].get<int>())),
              Not(HasSubstr("NOTIFY_SOCKET")));
  EXPECT_TRUE(is_told("STATUS=j: 10.00 MH/s, 2 of 2 running"));
  EXPECT_EQ(stop(), 0);
  EXPECT_TRUE(is_told("EXTEND_TIMEOUT_USEC=630000000"));
}

TEST_F(Service, ABrokenConfigAtBootGivesWayToTheLastAcceptedOne) {
  run_once_and_stop();
  for (const char* slip : {"instanses: 2", "workdir: same"}) {
    configure("'rate:9'", slip);
    start();
    EXPECT_EQ(await_rate()["rate"], 5);
    const Outcome shown = gpusup({"status"});
    EXPECT_EQ(shown.status, 1);
    EXPECT_THAT(shown.out, AllOf(HasSubstr("THE CONFIG IS BROKEN"), HasSubstr("gpusup.yaml:5:")));
    stop();
  }
  start();
  await_rate();
  configure("'rate:9'");
  await_worker(0, [](json& w) { return w["rate"] == 9; });
  EXPECT_EQ(gpusup({"status"}).status, 0);
}

TEST_F(Service, ADeletedConfigIsNotBroughtBack) {
  run_once_and_stop();
  fs::remove(folder / "gpusup.yaml");
  start();
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("The service is idle"));
}

TEST_F(Service, JobsThatWereSwitchedOffDoNotComeBackAfterATypo) {
  run_once_and_stop();
  configure("'rate:5'", "enabled: false");
  start();
  gpusup({"reload"});
  stop();
  configure("'rate:5'", "enabeld: false");
  start();
  EXPECT_THAT(gpusup({"status"}).out, HasSubstr("runs the last one that it accepted"));
  EXPECT_THAT(read_text(folder / "state/accepted-config.json"), HasSubstr("enabled: false"));
}

TEST_F(Service, ASocketThatWasMeantForAnotherProcessMakesNoService) {
  env["SYSTEMD_EXEC_PID"] = "1";
  configure("'rate:5'", "instanses: 2");
  EXPECT_EQ(gpusup({"run"}).status, 2);
}

TEST_F(Service, OnlyRootRefusesAConfigThatOthersCanWrite) {
  configure("'rate:5'");
  permissions(folder / "gpusup.yaml", fs::perms::others_write, fs::perm_options::add);
  start();
  EXPECT_EQ(contains(status()["problems"].dump(), "other users can write"), geteuid() == 0);
  EXPECT_EQ(gpusup({"reload"}).status, geteuid() == 0 ? 2 : 0);
}

}  // namespace
}  // namespace gpusup::testing
