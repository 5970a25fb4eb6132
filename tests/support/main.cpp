#include <gmock/gmock.h>

#include "os/children.hpp"

int main(int argc, char** argv) {
  // Tests that start workers need the guard, which is this same program.
  if (const auto status = gpusup::os::run_internal_duty(gpusup::os::prepare_process(argc, argv))) return *status;
  ::testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
