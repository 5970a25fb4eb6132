#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gpusup::observe {

/// Splits a worker's output into lines at CR and LF, without terminal codes or control characters.
/// Blank lines are dropped, and so is the part of a line past the limit.
class LineSplitter {
 public:
  static constexpr std::size_t longest_line = 4096;
  using Handler = std::function<void(std::string_view)>;

  void feed(std::string_view bytes, const Handler& handle);
  /// Hands over a last line that had no ending.
  void finish(const Handler& handle);

 private:
  enum class Escape { none, started, sequence, string };

  void skip_escaped(char c);

  std::string line_;
  Escape escape_ = Escape::none;
};

}  // namespace gpusup::observe
