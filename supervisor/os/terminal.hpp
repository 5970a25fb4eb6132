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

/// Reads single keys, and puts the terminal back as it was.
class Keyboard {
 public:
  Keyboard();
  ~Keyboard();

  /// Returns early when the terminal is resized. False when the user has pressed q or Ctrl-C.
  bool wait(Duration time);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gpusup::os
