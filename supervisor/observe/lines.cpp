#include "observe/lines.hpp"

#include <cstdint>
#include <cstring>

namespace gpusup::observe {
namespace {

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20; }

// Nearly all output is plain text, so it is searched eight bytes at a time.
std::size_t plain_length(std::string_view bytes) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::size_t length = 0;
  for (std::uint64_t word = 0; length + sizeof word <= bytes.size(); length += sizeof word) {
    std::memcpy(&word, &bytes[length], sizeof word);
    if (((word - ones * 0x20) & ~word & ones * 0x80) != 0) break;
  }
  while (length < bytes.size() && !is_control(bytes[length])) ++length;
  return length;
}

void emit(std::string_view line, const LineSplitter::Handler& handle) {
  const auto last = line.find_last_not_of(" \t");
  if (last != std::string_view::npos) handle(line.substr(0, last + 1));
}

}  // namespace

void LineSplitter::feed(std::string_view bytes, const Handler& handle) {
  while (!bytes.empty()) {
    const std::size_t length = escape_ == Escape::none ? plain_length(bytes) : 0;
    const auto text = bytes.substr(0, std::min(length, longest_line - line_.size()));
    if (length == bytes.size()) {
      line_ += text;
      return;
    }
    const char c = bytes[length];
    bytes.remove_prefix(length + 1);
    const bool ends_line = c == '\n' || c == '\r';
    if (ends_line && line_.empty() && escape_ == Escape::none) {
      emit(text, handle);
      continue;
    }
    line_ += text;
    if (ends_line) {
      finish(handle);
    } else if (c == '\x1b') {
      escape_ = Escape::started;
    } else if (escape_ != Escape::none) {
      skip_escaped(c);
    } else if (c == '\t' && line_.size() < longest_line) {
      line_ += c;
    }
  }
}

void LineSplitter::finish(const Handler& handle) {
  emit(line_, handle);
  line_.clear();
  escape_ = Escape::none;
}

// Follows ECMA-48: ESC [ runs to a letter-like byte, ESC ] to a bell or another escape, and others are short.
void LineSplitter::skip_escaped(char c) {
  if (escape_ == Escape::sequence) {
    if (c >= '@' && c <= '~') escape_ = Escape::none;
  } else if (escape_ == Escape::string) {
    if (c == '\a') escape_ = Escape::none;
  } else if (c == '[') {
    escape_ = Escape::sequence;
  } else if (c == ']' || c == 'P' || c == '^' || c == '_' || c == 'X') {
    escape_ = Escape::string;
  } else if (c < ' ' || c > '/') {
    escape_ = Escape::none;
  }
}

}  // namespace gpusup::observe
