#include <mutex>
#include <thread>

#include "os/loop.hpp"
#include "os/service.hpp"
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

LRESULT CALLBACK handle_message(HWND window, UINT message, WPARAM first, LPARAM second) {
  if (message != WM_ENDSESSION || first == FALSE) return DefWindowProcW(window, message, first, second);
  request_stop();
  // The session ends when this returns, so it lasts until the process has stopped by itself.
  Sleep(INFINITE);
  return 0;
}

// In a user's session, only a program with a window is told of logoff and shutdown.
void watch_for_end_of_session() {
  constexpr DWORD before_other_programs = 0x3FF;
  SetProcessShutdownParameters(before_other_programs, 0);
  const WNDCLASSW kind{.lpfnWndProc = handle_message, .lpszClassName = L"gpusup"};
  RegisterClassW(&kind);
  HWND hidden = CreateWindowExW(0, kind.lpszClassName, L"gpusup", 0, 0, 0, 0, 0, nullptr, nullptr, nullptr, nullptr);
  ShutdownBlockReasonCreate(hidden, L"The GPU workers are saving their work.");
  for (MSG message{}; hidden != nullptr && GetMessageW(&message, nullptr, 0, 0) > 0;) DispatchMessageW(&message);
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
  if (!is_under_service_manager()) std::thread(watch_for_end_of_session).detach();
  if (stop_is_pending) on_stop();
}

}  // namespace gpusup::os
