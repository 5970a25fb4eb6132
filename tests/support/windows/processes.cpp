#include "os/windows/win32.hpp"
#include "support/files.hpp"

namespace gpusup::testing {

bool is_alive(int pid) {
  const os::Handle process(OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(pid)));
  return process && WaitForSingleObject(process.get(), 0) == WAIT_TIMEOUT;
}

void kill_process(int pid) {
  TerminateProcess(os::Handle(OpenProcess(PROCESS_TERMINATE, FALSE, static_cast<DWORD>(pid))).get(), 9);
}

}  // namespace gpusup::testing
