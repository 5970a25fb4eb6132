// A worker that does what its arguments say, in order. Arguments that it does not know are only recorded.
//
//   say:TEXT     print a line            repeat:TEXT   print it every 20 ms, for ever
//   rate:N       the same for a rate     rates:N       print that rate ten times
//   follow:FILE  print the file every 20 ms, for ever
//   sleep:MS     hang                    exit:N        abort         touch:FILE
//   flood:MB     print errors, the last quarter with no newline
//   child        start a process in a session of its own, with no environment, that ignores SIGINT
//   saving:MS    when told to stop, print for that long and only then write `checkpoint`
//   shielded     ignore SIGTERM while saving
//   hop          start a process that keeps changing its pid for a moment
//   cpus         print its affinity mask
//   deaf         carry on after a stop signal
//   if:WORD      skip the next step unless WORD is an argument, `#N` this launch's number, or `@FILE` a file
//
// It adds its arguments to `launches`, and each signal's number to `signals`. On Linux it never flushes its output.

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "scripted_platform.hpp"

namespace {

std::vector<std::string> arguments;
long launch_number = 0;
int saving_time = 0;
bool deaf = false, ignores_once_told = false;

bool await_signal(long milliseconds) {
  const int signal = next_signal(milliseconds);
  if (signal > 0) std::ofstream("signals", std::ios::app | std::ios::binary) << signal << "\n";
  return signal > 0;
}

void pass_time(long milliseconds) {
  if (!await_signal(milliseconds) || deaf) return;
  if (ignores_once_told) std::signal(SIGTERM, SIG_IGN);
  for (int spent = 0; spent < saving_time; spent += 10) {
    std::printf("saving %4000s\n", "...");
    await_signal(10);
  }
  std::ofstream("checkpoint", std::ios::binary) << "saved\n";
  std::exit(0);
}

void print_often(const std::string& line, long times) {
  for (long i = 0; i != times; ++i) {
    std::puts(line.c_str());
    pass_time(20);
  }
}

void flood(long megabytes) {
  const std::string line = std::string(99, 'e') + "\n", endless(100, 'x');
  for (long i = 0; i < megabytes * 10'000; ++i) std::fputs((i < megabytes * 7500 ? line : endless).c_str(), stdout);
  std::puts("");
}

bool holds(const std::string& condition) {
  if (condition[0] == '#') return std::stol(condition.substr(1)) == launch_number;
  return condition[0] == '@' ? std::filesystem::exists(condition.substr(1))
                             : std::ranges::count(arguments, condition) > 0;
}

void perform(const std::string& step, const std::string& value) {
  if (step == "say") std::puts(value.c_str());
  if (step == "repeat") print_often(value, -1);
  if (step == "rate" || step == "rates") print_often("speed " + value + " MH/s", step == "rate" ? -1 : 10);
  if (step == "sleep") pass_time(std::stol(value));
  if (step == "exit") std::exit(static_cast<int>(std::stoll(value, nullptr, 0)));
  if (step == "abort") std::abort();
  if (step == "touch") std::ofstream{value} << "";
  if (step == "flood") flood(std::stol(value));
  if (step == "child") start_child();
  if (step == "saving") saving_time = std::stoi(value);
  if (step == "deaf") deaf = true;
  if (step == "shielded") ignores_once_told = true;
  if (step == "hop") hop();
  if (step == "cpus") std::printf("cpus %llx\n", affinity());
  while (step == "hang") pass_time(1000);
  while (step == "follow") {
    std::ifstream file(value);
    for (std::string line; std::getline(file, line);) std::puts(line.c_str());
    pass_time(20);
  }
}

}  // namespace

int main(int argc, char** argv) {
  arguments = begin(argc, argv);
  std::string record;
  for (const auto& argument : arguments) record += argument + " ";
  std::ofstream("launches", std::ios::app | std::ios::binary) << record << "\n";
  std::ifstream launches("launches");
  launch_number = std::count(std::istreambuf_iterator<char>(launches), {}, '\n');

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto colon = arguments[i].find(':');
    const std::string step = arguments[i].substr(0, colon), value = arguments[i].substr(colon + 1);
    if (step == "if" && !holds(value)) ++i;
    perform(step, value);
  }
}
