#include "control/protocol.hpp"
#include "fuzz/fuzz.hpp"

using namespace gpusup;

void fuzz(const std::string& input) {
  const auto request = control::decode_request(input);
  if (request) require(*control::decode_request(control::encode(*request)) == *request);
}
