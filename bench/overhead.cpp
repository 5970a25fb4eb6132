// What supervision costs, beside a bare spawn loop. Usage: overhead [WORKERS]. Needs one OpenCL CPU device.

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

pid_t spawn(std::vector<std::string> words) {
  std::vector<char*> argv;
  for (auto& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int fd : {1, 2}) posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_WRONLY, 0);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &quiet, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
  return pid;
}

double milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::size_t count, const std::function<double(std::size_t)>& sample) {
  std::vector<double> samples;
  for (std::size_t i = 0; i < count; ++i) samples.push_back(sample(i));
  std::ranges::sort(samples);
  return samples[count / 2];
}

double command_time(const std::string& command) {
  return median_of(21,
                   [&](std::size_t) { return milliseconds([&] { waitpid(spawn({GPUSUP, command}), nullptr, 0); }); });
}

double number_after(const std::string& file, const std::string& label) {
  std::ifstream stream(file);
  double number = 0;
  for (std::string word; stream >> word;) {
    if (word == label) stream >> number;
  }
  return number;
}

double memory_with_guard(pid_t supervisor) {
  double kib = number_after(fmt::format("/proc/{}/smaps_rollup", supervisor), "Pss:");
  for (const auto& entry : fs::directory_iterator("/proc")) {
    std::string name;
    std::ifstream(entry.path() / "comm") >> name;
    if (name == "worker-guard" && number_after(entry.path() / "status", "PPid:") == supervisor)
      kib += number_after(entry.path() / "smaps_rollup", "Pss:");
  }
  return kib / 1024;
}

double cpu_seconds(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) * 1e-9;
}

class Bench {
 public:
  explicit Bench(std::size_t workers)
      : workers_(workers), folder_(fmt::format("/dev/shm/gpusup-bench-{}", getpid())), fifo_(folder_ / "fifo") {
    fs::create_directories(folder_);
    fs::current_path(folder_);
    mkfifo(fifo_.c_str(), 0600);
    reader_ = open(fifo_.c_str(), O_RDWR | O_CLOEXEC);
    setenv("GPUSUP_STATE_DIR", (folder_ / "state").c_str(), 1);
  }

  void run() {
    const pid_t loop = fork();
    if (loop == 0) bare_loop();
    fmt::print("bare loop: ");
    measure_start_and_restart();
    kill(-loop, SIGKILL);

    const pid_t supervisor = start(workers_, 0, "pty");
    fmt::print("gpusup:    ");
    measure_start_and_restart();
    fmt::print("  {:.1f} MiB PSS; status {:.1f} ms, reload {:.1f} ms, plan {:.1f} ms (with its probe)\n",
               memory_with_guard(supervisor), command_time("status"), command_time("reload"), command_time("plan"));
    stop(supervisor);
    for (const char* output : {"pipe", "pty"}) measure_flood(output);
    fs::remove_all(folder_);
  }

 private:
  [[noreturn]] void bare_loop() const {
    setsid();
    for (std::size_t i = 0; i < workers_; ++i) spawn({WORKER, fifo_, "0"});
    while (wait(nullptr) > 0) spawn({WORKER, fifo_, "0"});
    _exit(0);
  }

  [[nodiscard]] pid_t start(std::size_t workers, long lines, const char* output) const {
    std::ofstream("gpusup.yaml") << fmt::format(
        "jobs: {{j: {{command: ['{}', '{}', {}], devices: {{type: cpu}}, instances: {}, output: {}, "
        "throughput: {{pattern: 'speed (\\d+)', unit: us/it}}}}}}",
        WORKER, fifo_, lines, workers, output);
    return spawn({GPUSUP, "run"});
  }

  static void stop(pid_t supervisor) {
    kill(supervisor, SIGTERM);
    waitpid(supervisor, nullptr, 0);
  }

  pid_t next_report() const {
    pid_t pid = 0;
    if (read(reader_, &pid, sizeof pid) != sizeof pid) throw std::runtime_error("no worker reported");
    return pid;
  }

  // Each worker is killed once, after it has been up for 2 s, so that no back-off applies.
  void measure_start_and_restart() const {
    std::vector<pid_t> pids{next_report()};
    const double cold =
        milliseconds([&] { std::generate_n(std::back_inserter(pids), workers_ - 1, [&] { return next_report(); }); });
    std::this_thread::sleep_for(2500ms);
    const double restart = median_of(std::min<std::size_t>(workers_, 64), [&](std::size_t i) {
      std::this_thread::sleep_for(50ms);
      return milliseconds([&] {
        kill(pids[i], SIGKILL);
        next_report();
      });
    });
    fmt::print("first to last of {} workers {:.0f} ms, restart {:.2f} ms\n", workers_, cold, restart);
  }

  void measure_flood(const char* output) const {
    const pid_t supervisor = start(1, 1'000'000, output);
    next_report();
    const double before = cpu_seconds(supervisor);
    next_report();
    fmt::print("  a million rate lines through a {}: {:.2f} s of CPU\n", output, cpu_seconds(supervisor) - before);
    stop(supervisor);
  }

  std::size_t workers_;
  fs::path folder_;
  std::string fifo_;
  int reader_;
};

}  // namespace

int main(int argc, char** argv) try {
  Bench(argc > 1 ? std::stoul(argv[1]) : 64).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
