#include <cstdio>
#include <exception>

#include "cli/commands.hpp"

int main(int argc, char** argv) try {
  return gpusup::cli::main({argv, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
