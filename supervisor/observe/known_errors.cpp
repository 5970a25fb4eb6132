#include "observe/known_errors.hpp"

#include <vector>

#include "model/pattern.hpp"

namespace gpusup::observe {
namespace {

struct Known {
  FailureKind kind;
  ErrorLine::Strength strength;
  Pattern pattern;
};

const std::vector<Known>& known() {
  using enum FailureKind;
  using enum ErrorLine::Strength;
  const auto compile = [](const char* source) { return *Pattern::compile(source); };
  static const std::vector<Known> all{
      {device_lost, driver,
       compile(
           R"(\b(CL_)?(DEVICE_NOT_(FOUND|AVAILABLE)|INVALID_(DEVICE|PLATFORM|COMMAND_QUEUE|CONTEXT)|)"
           R"(PLATFORM_NOT_FOUND_KHR|ICD_NOT_FOUND)\b|CUDA_ERROR_(NO_DEVICE|INVALID_DEVICE|DEVICE_UNAVAILABLE|ECC_UNCORRECTABLE)|)"
           R"(cudaError(NoDevice|InvalidDevice|DevicesUnavailable|ECCUncorrectable)\b|no CUDA-capable device|)"
           R"(invalid device ordinal|GPU is lost|fallen off the bus)")},
      {out_of_resources, driver,
       compile(R"(\b(CL_)?(OUT_OF_(RESOURCES|HOST_MEMORY)|MEM_OBJECT_ALLOCATION_FAILURE)\b|)"
               R"(CUDA_ERROR_(LAUNCH_)?OUT_OF_(MEMORY|RESOURCES)|cudaError(MemoryAllocation|LaunchOutOfResources)|)"
               R"(too many resources requested|CUDA.*out of memory)")},
      {invalid_argument, driver,
       compile(R"(\b(CL_)?INVALID_(WORK_(GROUP_SIZE|ITEM_SIZE|DIMENSION)|GLOBAL_(WORK_SIZE|OFFSET)|VALUE|)"
               R"(ARG_(INDEX|VALUE|SIZE)|KERNEL_ARGS|BUFFER_SIZE|IMAGE_SIZE|(BUILD|COMPILER)_OPTIONS)\b|)"
               R"(CUDA_ERROR_INVALID_VALUE|cudaErrorInvalid(Value|Configuration)|invalid configuration argument)")},
      {crashed, driver,
       compile(R"(\b(CL_)?((BUILD|COMPILE|LINK)_PROGRAM_FAILURE|MAP_FAILURE|EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST|)"
               R"(INVALID_(PROGRAM(_EXECUTABLE)?|KERNEL(_NAME)?|BINARY|MEM_OBJECT|OPERATION|EVENT))\b|)"
               R"(CUDA_ERROR_(ILLEGAL|LAUNCH|MISALIGNED|UNKNOWN)|cudaError(Illegal|Launch|Misaligned|Unknown)|)"
               R"(illegal memory access|unspecified launch failure)")},
      // Healthy programs probe for shared memory and print the system's "Invalid argument" when there is none.
      {invalid_argument, usage,
       compile(R"((?i)^(?!shm(get|at)\b).*?((invalid|unknown|unrecogni[sz]ed|illegal|unexpected|unsupported|missing) )"
               R"((command.line )?(option|argument|parameter|flag|switch)|invalid (\w+ )?value|invalid_argument|)"
               R"(arguments are invalid|(requires|expected) (an|one|a) (argument|value)|argument .* not understood))")},
      {out_of_resources, usage, compile(R"((?i)out of memory|bad_alloc|cannot allocate memory)")}};
  return all;
}

}  // namespace

std::optional<ErrorLine> known_error(std::string_view line) {
  // Every pattern above needs one of these. Nearly no line has any, and this one search is far quicker.
  static const Pattern hint = *Pattern::compile(
      R"((?i)[A-Z]_[A-Z]|cuda|inval|memory|resources|argument|option|parameter|flag|switch|value|launch|lost|fallen)");
  if (!hint.matches(line)) return std::nullopt;
  for (const Known& error : known()) {
    if (error.pattern.matches(line)) return ErrorLine{error.kind, error.strength};
  }
  return std::nullopt;
}

}  // namespace gpusup::observe
