#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "support/files.hpp"

namespace gpusup::testing {

/// The value of a line in /proc/PID/status.
std::string process_status(pid_t pid, const std::string& key);

/// A line of the stub driver's description for an NVIDIA card at that bus, with a UUID made from the bus.
std::string nvidia_card(unsigned bus);
std::string amd_card(unsigned bus);
inline const std::string nvidia_platform = "platform=NVIDIA CUDA;vendor=NVIDIA Corporation;suffix=NV\n";
inline const std::string amd_platform =
    "platform=AMD Accelerated Parallel Processing;vendor=Advanced Micro Devices, Inc.;suffix=AMD\n";

/// The real programs in a folder of their own, with two stub cards unless a test chooses otherwise.
class Sandbox : public ::testing::Test {
 protected:
  Sandbox();
  void TearDown() override;

  void set_driver(const std::string& name, const std::string& description);
  void use_pocl();
  void inject_fault(const std::string& fault);
  /// Writes gpusup.yaml with one job, `j`, whose program is the scripted worker.
  void configure(const std::string& steps, const std::string& job_keys = "", const std::string& rig_keys = "");

  /// Starts a program in the folder, with its output in NAME.out and NAME.err, or on `output` if that is given.
  pid_t start_program(const Words& argv, const std::string& name, int output = -1);
  int wait_for(pid_t pid);
  Outcome run_program(const Words& argv);
  Outcome gpusup(Words arguments);

  /// Returns once `gpusup status` answers.
  void start(Words wrapper = {});
  int stop(int signal = 15);

  json status();
  json worker(std::size_t index = 0);
  /// Waits until the worker passes the test, and gives it. Throws if it never does.
  json await_worker(std::size_t index, const std::function<bool(json&)>& test, Duration patience = 90s);
  json await_state(std::size_t index, const std::string& state);
  /// Running, with a rate, and not as the process that it was.
  json await_rate(std::size_t index = 0, const json& earlier = {});
  Words lines_in(const json& worker, const std::string& file);

  fs::path folder;
  std::map<std::string, std::string> env;
  pid_t supervisor = 0;

 private:
  std::set<pid_t> started_;
};

}  // namespace gpusup::testing
