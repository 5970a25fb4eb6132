#include "os/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace gpusup::os {
namespace {

volatile std::sig_atomic_t told_to_quit = 0;

}  // namespace

std::optional<TerminalSize> terminal_size(std::FILE* stream) {
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 && size.ws_row > 0 ? TerminalSize{size.ws_col, size.ws_row} : TerminalSize{80, 24};
}

struct Keyboard::Impl {
  termios keyboard{};
  bool has_keyboard = tcgetattr(STDIN_FILENO, &keyboard) == 0;
};

Keyboard::Keyboard() : impl_(std::make_unique<Impl>()) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, [](int) { told_to_quit = 1; });
  std::signal(SIGWINCH, [](int) {});
  std::signal(SIGTSTP, SIG_IGN);
  termios keys = impl_->keyboard;
  keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  if (impl_->has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &keys);
}

Keyboard::~Keyboard() {
  if (impl_->has_keyboard) tcsetattr(STDIN_FILENO, TCSAFLUSH, &impl_->keyboard);
}

bool Keyboard::wait(Duration time) {
  pollfd keyboard{.fd = impl_->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
  char key = 0;
  if (told_to_quit == 0 && poll(&keyboard, 1, static_cast<int>(time.count())) > 0 && read(STDIN_FILENO, &key, 1) <= 0)
    return false;
  return told_to_quit == 0 && key != 'q' && key != 'Q';
}

}  // namespace gpusup::os
