#include "os/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

namespace gpusup::os {
namespace {

volatile std::sig_atomic_t told_to_quit = 0;

void put(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

std::optional<TerminalSize> terminal_size(std::FILE* stream) {
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 && size.ws_row > 0 ? TerminalSize{size.ws_col, size.ws_row} : TerminalSize{80, 24};
}

struct FullScreen::Impl {
  termios keyboard{};
  bool has_keyboard = tcgetattr(STDIN_FILENO, &keyboard) == 0;
};

FullScreen::FullScreen() : impl_(std::make_unique<Impl>()) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, [](int) { told_to_quit = 1; });
  std::signal(SIGWINCH, [](int) {});
  std::signal(SIGTSTP, SIG_IGN);
  termios keys = impl_->keyboard;
  keys.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  if (impl_->has_keyboard) tcsetattr(STDIN_FILENO, TCSANOW, &keys);
  // The other screen, no cursor, and no wrapping of a line that a resize has made too long.
  put("\x1b[?1049h\x1b[?25l\x1b[?7l");
}

FullScreen::~FullScreen() {
  put("\x1b[?7h\x1b[?25h\x1b[?1049l");
  if (impl_->has_keyboard) tcsetattr(STDIN_FILENO, TCSAFLUSH, &impl_->keyboard);
}

void FullScreen::draw(const Words& lines) { put("\x1b[H" + join(lines, "\x1b[K\r\n") + "\x1b[J"); }

bool FullScreen::wait(Duration time) {
  pollfd keyboard{.fd = impl_->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
  char key = 0;
  if (told_to_quit == 0 && poll(&keyboard, 1, static_cast<int>(time.count())) > 0 && read(STDIN_FILENO, &key, 1) <= 0)
    return false;
  return told_to_quit == 0 && key != 'q' && key != 'Q';
}

}  // namespace gpusup::os
