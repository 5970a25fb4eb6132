#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

/// Each target defines this, and calls require() for what must hold of any input.
void fuzz(const std::string& input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-definitions-in-headers): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({data, data + size});
  return 0;
}
