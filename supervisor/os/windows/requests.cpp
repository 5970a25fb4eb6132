#include <mutex>

#include "os/loop.hpp"
#include "os/windows/win32.hpp"

namespace gpusup::os {
namespace {

std::mutex mutex;
Callback on_stop, on_reload;
bool stop_is_pending = false;

BOOL WINAPI handle_console_event(DWORD event) {
  // A service hears of every user who logs off.
  if (event == CTRL_LOGOFF_EVENT) return TRUE;
  request_stop();
  // Windows ends the process when this returns from a closing window, so it takes the few seconds that it is given.
  if (event == CTRL_CLOSE_EVENT || event == CTRL_SHUTDOWN_EVENT) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

void request_stop() {
  const std::scoped_lock lock(mutex);
  stop_is_pending = true;
  if (on_stop) on_stop();
}

void request_reload() {
  const std::scoped_lock lock(mutex);
  if (on_reload) on_reload();
}

void Loop::on_requests(Callback stop, Callback reload) {
  const std::scoped_lock lock(mutex);
  on_stop = [post = poster(), stop = std::move(stop)] { post(stop); };
  on_reload = [post = poster(), reload = std::move(reload)] { post(reload); };
  SetConsoleCtrlHandler(handle_console_event, TRUE);
  if (stop_is_pending) on_stop();
}

}  // namespace gpusup::os
