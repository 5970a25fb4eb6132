#include <windows.h>
// Needs windows.h first.
#include <shellapi.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "scripted_platform.hpp"

namespace {

const HANDLE presses = CreateSemaphoreW(nullptr, 0, 100, nullptr);

BOOL WINAPI count_press(DWORD /*event*/) { return ReleaseSemaphore(presses, 1, nullptr); }

}  // namespace

std::vector<std::string> begin(int /*argc*/, char** /*argv*/) {
  SetConsoleCtrlHandler(count_press, TRUE);

  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(std::filesystem::path(words[i]).string());
  return arguments;
}

int next_signal(long milliseconds) {
  std::fflush(stdout);
  return WaitForSingleObject(presses, static_cast<DWORD>(milliseconds)) == WAIT_OBJECT_0 ? SIGINT : 0;
}

unsigned long long affinity() {
  DWORD_PTR own = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own;
}

void start_child() {
  std::wstring program(MAX_PATH, L'\0'), line = L"child deaf hang";
  GetModuleFileNameW(nullptr, program.data(), MAX_PATH);
  std::filesystem::create_directory("child");
  STARTUPINFOW startup{.cb = sizeof startup};
  PROCESS_INFORMATION created{};
  CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, FALSE, DETACHED_PROCESS, nullptr, L"child", &startup,
                 &created);
  std::ofstream("children", std::ios::app | std::ios::binary) << created.dwProcessId << "\n";
}

// Nothing leaves a job, whatever it does with its process id.
void hop() { start_child(); }
