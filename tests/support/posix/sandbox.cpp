#include "support/sandbox.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace gpusup::testing {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string process_status(pid_t pid, const std::string& key) {
  for (const auto& line : read_lines(fmt::format("/proc/{}/status", pid))) {
    if (line.starts_with(key + ":")) return std::string(trim(line.substr(key.size() + 1)));
  }
  return "";
}

bool is_alive(pid_t pid) {
  const std::string state = process_status(pid, "State");
  return !state.empty() && state[0] != 'Z' && state[0] != 'X';
}

void kill_process(int pid) { kill(pid, SIGKILL); }

std::string nvidia_card(unsigned bus) {
  return fmt::format("device=GeForce {0};pci=0000:{0:02x}:00.0;uuid=00000000-0000-0000-0000-{0:012x}\n", bus);
}

std::string amd_card(unsigned bus) {
  return fmt::format("device=Radeon {0};pci=0000:{0:02x}:00.0;query=amd;group=256\n", bus);
}

Sandbox::Sandbox() {
  std::string name = (fs::temp_directory_path() / "gpusup test XXXXXX").string();
  folder = fs::canonical(mkdtemp(name.data()));
  const std::string reports = "log_path='" + (folder / "sanitizer").string() + "'";
  env = {{"PATH", "/usr/bin:/bin"},
         {"HOME", folder},
         {"GPUSUP_STATE_DIR", folder / "state"},
         {"OCL_ICD_VENDORS", folder / "vendors/"},
         {"GPUSUP_SYSFS", folder / "sys"},
         {"GPUSUP_NVML", DOUBLES_DIR "/libstub_nvml.so"},
         {"STUB_NVML", folder / "nvml"},
         {"ASAN_OPTIONS", reports + ":verify_asan_link_order=0"},
         {"UBSAN_OPTIONS", reports},
         {"LSAN_OPTIONS", "print_suppressions=0:suppressions='" SOURCE_DIR "/tests/support/driver_leaks.txt'"}};
  set_driver("nvidia", nvidia_platform + nvidia_card(1) + nvidia_card(2));
}

void Sandbox::TearDown() {
  if (supervisor != 0) {
    EXPECT_EQ(stop(), 0);
  }
  for (const pid_t pid : std::set(started_)) {
    kill(pid, SIGKILL);
    wait_for(pid);
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().stem() == "sanitizer") ADD_FAILURE() << read_text(entry.path());
  }
  if (HasFailure()) fmt::print("The supervisor said:\n{}\n", shorten(read_text(folder / "run.err"), 6000));
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

void Sandbox::set_driver(const std::string& name, const std::string& description) {
  const fs::path library = folder / "drivers" / (name + ".so");
  write_text(library.string() + ".txt", description);
  fs::copy_file(DOUBLES_DIR "/libstub_driver.so", library, fs::copy_options::skip_existing);
  write_text(folder / "vendors" / (name + ".icd"), library.string() + "\n");
}

void Sandbox::use_pocl() {
  fs::remove(folder / "vendors/nvidia.icd");
  write_text(folder / "vendors/pocl.icd", read_text("/etc/OpenCL/vendors/pocl.icd"));
  env["POCL_DEVICES"] = "pthread pthread";
  // Shared between tests, since compiling kernels takes most of their time.
  env["XDG_CACHE_HOME"] = DOUBLES_DIR "/cache";
}

void Sandbox::inject_fault(const std::string& fault) {
  env["LD_PRELOAD"] = DOUBLES_DIR "/libfaults.so";
  env["INJECT_FAULT"] = fault;
}

void Sandbox::configure(const std::string& steps, const std::string& job_keys, const std::string& rig_keys) {
  write_text(
      folder / "gpusup.yaml",
      fmt::format("jobs:\n  j:\n    command: ['" DOUBLES_DIR
                  "/scripted-worker', {}]\n    throughput: {{pattern: 'speed (\\S+)', unit: MH/s}}\n    {}\n{}\n",
                  steps, replace_all(job_keys, "\n", "\n    "), rig_keys));
}

pid_t Sandbox::start_program(const Words& argv, const std::string& name, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  for (const auto& [fd, ending] : {std::pair(1, ".out"), std::pair(2, ".err")}) {
    output >= 0
        ? posix_spawn_file_actions_adddup2(&actions, output, fd)
        : posix_spawn_file_actions_addopen(&actions, fd, (name + ending).c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  }
  Words arguments = argv, variables;
  for (const auto& [variable, value] : env) variables.push_back(fmt::format("{}={}", variable, value));
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0].c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                 pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), argv[0]);
  started_.insert(pid);
  return pid;
}

int Sandbox::wait_for(pid_t pid) {
  int wait_status = 0;
  if (!eventually([&] { return waitpid(pid, &wait_status, WNOHANG) != 0; })) return -1;
  started_.erase(pid);
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Outcome Sandbox::run_program(const Words& argv) {
  const int exit_status = wait_for(start_program(argv, "command"));
  return {exit_status, read_text(folder / "command.out"), read_text(folder / "command.err")};
}

Outcome Sandbox::gpusup(Words arguments) {
  arguments.insert(arguments.begin(), BIN_DIR "/gpusup");
  return run_program(arguments);
}

void Sandbox::start(Words wrapper) {
  wrapper.insert(wrapper.end(), {BIN_DIR "/gpusup", "run"});
  supervisor = start_program(wrapper, "run");
  if (!eventually([&] { return gpusup({"status"}).status != 3 || !is_alive(supervisor); }) || !is_alive(supervisor)) {
    throw std::runtime_error("gpusup did not start");
  }
}

int Sandbox::stop(int signal) {
  kill(supervisor, signal);
  return wait_for(std::exchange(supervisor, 0));
}

json Sandbox::status() { return json::parse(gpusup({"status", "--json"}).out); }

json Sandbox::worker(std::size_t index) { return status()["workers"][index]; }

json Sandbox::await_worker(std::size_t index, const std::function<bool(json&)>& test, Duration patience) {
  json found;
  if (eventually([&] { return !(found = worker(index)).is_null() && test(found); }, patience)) return found;
  throw std::runtime_error("the worker never got there: " + found.dump(1));
}

json Sandbox::await_state(std::size_t index, const std::string& state) {
  return await_worker(index, [&](json& found) { return found["state"] == state; });
}

json Sandbox::await_rate(std::size_t index, const json& earlier) {
  return await_worker(
      index,
      [&](json& found) { return found["rate"].is_number() && (earlier.is_null() || found["pid"] != earlier["pid"]); },
      10min);
}

Words Sandbox::lines_in(const json& worker, const std::string& file) {
  return read_lines(fs::path(worker["workdir"].get<std::string>()) / file);
}

}  // namespace gpusup::testing
