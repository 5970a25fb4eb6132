#include "store/log_reader.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include "store/logs.hpp"

namespace gpusup::store {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t head_size = 256;
constexpr int most_files = 100;

std::uintmax_t size_of(const fs::path& file) {
  std::error_code absent;
  const auto size = fs::file_size(file, absent);
  return absent ? 0 : size;
}

std::string read(const fs::path& file, std::uintmax_t from, std::uintmax_t to) {
  std::string text(to - std::min(from, to), '\0');
  std::ifstream stream(file, std::ios::binary);
  text.resize(static_cast<std::size_t>(
      stream.seekg(static_cast<std::streamoff>(from)).read(text.data(), std::ssize(text)).gcount()));
  return text;
}

Words complete_lines(std::string_view text) {
  Words lines = split(text, '\n');
  lines.pop_back();
  return lines;
}

}  // namespace

Words LogReader::tail(std::size_t count) {
  position_ = size_of(log_);
  head_ = read(log_, 0, head_size);
  std::string text;
  std::size_t lines = 0;
  for (int age = 0; age < most_files && lines <= count; ++age) {
    const fs::path file = rotated(log_, age);
    for (std::uintmax_t end = age == 0 ? position_ : size_of(file); end > 0 && lines <= count;) {
      const std::uintmax_t start = end - std::min<std::uintmax_t>(end, text.size() + 16384);
      const std::string block = read(file, start, end);
      end = start;
      lines += static_cast<std::size_t>(std::ranges::count(block, '\n'));
      text.insert(0, block);
    }
  }
  position_ -= std::min<std::uintmax_t>(position_, text.size() - (text.rfind('\n') + 1));
  const Words all = complete_lines(text);
  return {all.end() - static_cast<std::ptrdiff_t>(std::min(count, all.size())), all.end()};
}

Words LogReader::more() {
  const auto is_ours = [&](int age) {
    return read(rotated(log_, age), 0, head_.size()) == head_ && size_of(rotated(log_, age)) >= position_;
  };
  int age = 0;
  while (age < most_files && !is_ours(age)) ++age;
  if (age == most_files) {
    age = 0;
    position_ = 0;
  }
  std::string text;
  for (; age > 0; --age) text += read(rotated(log_, age), std::exchange(position_, 0), size_of(rotated(log_, age)));
  head_ = read(log_, 0, head_size);
  const std::string latest = read(log_, position_, size_of(log_));
  position_ += latest.rfind('\n') + 1;
  return complete_lines(text + latest);
}

}  // namespace gpusup::store
