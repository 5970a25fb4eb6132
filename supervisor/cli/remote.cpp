#include <fmt/format.h>

#include <thread>

#include "cli/commands.hpp"
#include "os/terminal.hpp"

namespace gpusup::cli {
namespace {

using Command = control::Request::Command;

constexpr Duration refresh = 1s;

control::Response ask(Command command, const Options& options, const report::Screen& screen) {
  return control::ask(options.state_folder, {command, options.what, options.to, options.duration, screen.width,
                                             screen.height, screen.colour});
}

// It stays open while the supervisor is away, since that is just when someone wants to watch.
int show_console(const Options& options) {
  os::Keyboard keyboard;
  // The other screen, no cursor, and no wrapping of a line that a resize has made too long.
  print({.out = "\x1b[?1049h\x1b[?25l\x1b[?7l"});
  do {
    report::Screen screen = screen_of(stdout);
    // Erasing the rest of a full line would take its last character too.
    --screen.width;
    const control::Response frame = ask(Command::console, options, screen);
    const Words lines = frame.out.empty() ? screen.wrap(trim(frame.err)) : split(frame.out, '\n');
    // Each frame overwrites the last, since clearing the screen first would flicker.
    print({.out = fmt::format("\x1b[H{}\x1b[J", join(lines, "\x1b[K\r\n"))});
  } while (keyboard.wait(refresh));
  print({.out = "\x1b[?7h\x1b[?25h\x1b[?1049l"});
  return control::success;
}

}  // namespace

int status(const Options& options) {
  if (options.watch && !options.json && os::terminal_size(stdout)) return show_console(options);
  while (true) {
    const int result = print(ask(options.json ? Command::status_json : Command::status, options, screen_of(stdout)));
    if (!options.watch || result == control::not_running || std::ferror(stdout) != 0) return result;
    std::this_thread::sleep_for(refresh);
  }
}

int send(Command command, const Options& options) {
  Options resolved = options;
  // The supervisor has another current directory.
  std::error_code ignored;
  if (command == Command::move && std::filesystem::is_directory(options.what, ignored)) {
    resolved.what = std::filesystem::canonical(options.what, ignored).string();
  }
  const control::Response response = ask(command, resolved, screen_of(stderr));
  return command == Command::move && response.status == control::not_running ? move_while_stopped(resolved)
                                                                             : print(response);
}

}  // namespace gpusup::cli
