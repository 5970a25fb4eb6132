#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "model/text.hpp"
#include "model/time.hpp"

namespace gpusup::os {

struct TerminalSize {
  std::size_t width, height;
};

/// Nothing if the stream is not a terminal.
std::optional<TerminalSize> terminal_size(std::FILE* stream);

/// Takes over the terminal on stdout, and gives it back as it was.
class FullScreen {
 public:
  FullScreen();
  ~FullScreen();

  /// Overwrites the last frame without clearing it first, which would flicker. The last column must stay free.
  void draw(const Words& lines);
  /// Returns early when the terminal is resized. False when the user has pressed q or Ctrl-C.
  bool wait(Duration time);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gpusup::os
