#include "support/files.hpp"

#include <fstream>
#include <sstream>
#include <thread>

namespace gpusup::testing {

bool eventually(const std::function<bool()>& condition, Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (Duration pause = 1ms; !condition(); pause = std::min<Duration>(2 * pause, 50ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::string read_text(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

Words read_lines(const fs::path& file) {
  Words lines = split(read_text(file), '\n');
  lines.pop_back();
  return lines;
}

void write_text(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  std::ofstream(fs::path(file) += ".part", std::ios::binary) << text;
  fs::rename(fs::path(file) += ".part", file);
}

}  // namespace gpusup::testing
