#pragma once

#include <cstdlib>
#include <filesystem>

namespace gpusup::testing {

/// Other people's data, which is not part of the project. Tests that need it skip themselves when it is absent.
inline std::filesystem::path reference_data(const char* folder) {
  const char* chosen = std::getenv("GPUSUP_TEST_DATA");
  return (chosen != nullptr ? chosen : std::filesystem::path(SOURCE_DIR) / "../shared/data") / folder;
}

}  // namespace gpusup::testing
