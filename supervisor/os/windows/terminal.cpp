#include "os/terminal.hpp"

#include <io.h>

#include <atomic>

#include "os/windows/win32.hpp"

namespace gpusup::os {
namespace {

std::atomic<bool> told_to_quit = false;

BOOL WINAPI quit(DWORD /*event*/) {
  told_to_quit = true;
  return TRUE;
}

}  // namespace

std::optional<TerminalSize> terminal_size(std::FILE* stream) {
  const auto console = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  DWORD mode = 0;
  // A console that cannot take escape codes is treated like a file.
  if (!GetConsoleScreenBufferInfo(console, &screen) || !GetConsoleMode(console, &mode) ||
      !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING)) {
    return std::nullopt;
  }
  const SMALL_RECT& window = screen.srWindow;
  return TerminalSize{static_cast<std::size_t>(window.Right - window.Left + 1),
                      static_cast<std::size_t>(window.Bottom - window.Top + 1)};
}

struct Keyboard::Impl {
  HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  DWORD mode = 0;
  bool is_console = GetConsoleMode(input, &mode) != 0;
};

Keyboard::Keyboard() : impl_(std::make_unique<Impl>()) {
  SetConsoleCtrlHandler(quit, TRUE);
  SetConsoleMode(impl_->input, ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT);
}

Keyboard::~Keyboard() { SetConsoleMode(impl_->input, impl_->mode); }

bool Keyboard::wait(Duration time) {
  const auto milliseconds = static_cast<DWORD>(time.count());
  INPUT_RECORD record{};
  DWORD count = 0;
  if (!impl_->is_console) {
    Sleep(milliseconds);
  } else if (WaitForSingleObject(impl_->input, milliseconds) == WAIT_OBJECT_0) {
    ReadConsoleInputW(impl_->input, &record, 1, &count);
  }
  const wchar_t key = record.EventType == KEY_EVENT ? record.Event.KeyEvent.uChar.UnicodeChar : L'\0';
  return !told_to_quit && key != L'q' && key != L'Q';
}

}  // namespace gpusup::os
