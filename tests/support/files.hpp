#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "model/time.hpp"

namespace gpusup::testing {

namespace fs = std::filesystem;
using nlohmann::json;

struct Outcome {
  int status;
  std::string out, err;
};

/// Waits for the condition, and gives up on it only after far longer than it should take.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration patience = 90s);

std::string read_text(const fs::path& file);
Words read_lines(const fs::path& file);
/// Appears whole or not at all, and makes its folder.
void write_text(const fs::path& file, const std::string& text);

/// Each platform has its own.
bool is_alive(int pid);
void kill_process(int pid);

}  // namespace gpusup::testing
