#include "model/failure.hpp"

#include <fmt/format.h>

namespace gpusup {

std::string_view in_plain_words(FailureKind kind) {
  switch (kind) {
    case FailureKind::invalid_argument:
      return "refused one of its arguments";
    case FailureKind::out_of_resources:
      return "ran out of memory or other resources";
    case FailureKind::wrong_result:
      return "computed a wrong result";
    case FailureKind::device_lost:
      return "lost contact with its card";
    case FailureKind::wrong_device:
      return "used another card than the one it was given";
    case FailureKind::stalled:
      return "stopped making progress";
    case FailureKind::slow:
      return "slowed to a crawl";
    case FailureKind::crashed:
      return "crashed";
    case FailureKind::exited:
      break;
  }
  return "ended by itself";
}

std::string Failure::text() const { return fmt::format("it {} ({})", in_plain_words(kind), evidence); }

}  // namespace gpusup
