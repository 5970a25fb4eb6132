#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "model/text.hpp"

namespace gpusup::store {

/// Reads one log as it grows, across rotations.
class LogReader {
 public:
  explicit LogReader(std::filesystem::path log) : log_(std::move(log)) {}

  /// The latest lines, reaching into older files if need be. Reading goes on from their end.
  Words tail(std::size_t count);
  /// The complete lines that have come since the last call.
  Words more();

 private:
  std::filesystem::path log_;
  std::uintmax_t position_ = 0;
  std::string head_;  ///< How the file began, by which it is known again after it has been renamed.
};

}  // namespace gpusup::store
