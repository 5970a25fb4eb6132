#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "scripted_platform.hpp"

namespace {
sigset_t stop_signals;
}

std::vector<std::string> begin(int argc, char** argv) {
  sigemptyset(&stop_signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) sigaddset(&stop_signals, signal);
  sigprocmask(SIG_BLOCK, &stop_signals, nullptr);
  return {argv + 1, argv + argc};
}

int next_signal(long milliseconds) {
  const timespec time{milliseconds / 1000, milliseconds % 1000 * 1'000'000};
  return std::max(sigtimedwait(&stop_signals, nullptr, &time), 0);
}

unsigned long long affinity() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  unsigned long long mask = 0;
  for (unsigned cpu = 0; cpu < 64; ++cpu) mask |= CPU_ISSET(cpu, &cpus) ? 1ULL << cpu : 0;
  return mask;
}

void start_child() {
  if (const pid_t child = fork(); child != 0) {
    std::ofstream("children", std::ios::app) << child << "\n";
    return;
  }
  setsid();
  std::signal(SIGINT, SIG_IGN);
  execle("/bin/sleep", "sleep", "600", nullptr, std::vector<char*>{nullptr}.data());
}

void hop() {
  if (fork() != 0) return;
  for (int hops = 0; hops < 20; ++hops) {
    if (fork() != 0) _exit(0);
  }
  std::ofstream("children", std::ios::app) << getpid() << "\n";
  sigprocmask(SIG_UNBLOCK, &stop_signals, nullptr);
  sleep(600);
  _exit(0);
}
