#include <cstdio>
#include <exception>

#include "cli/commands.hpp"
#include "os/system.hpp"

int main(int argc, char** argv) try {
  return gpusup::cli::main(gpusup::os::prepare_process(argc, argv));
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
