#include "worker/opencl.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "worker/platform.hpp"

namespace gpusup::worker {
namespace {

// Extension queries that the 1.2 headers do not all define.
constexpr cl_device_info khr_pci_bus_info = 0x410F, khr_uuid = 0x106A;
constexpr cl_device_info nvidia_bus = 0x4008, nvidia_slot = 0x4009, nvidia_domain = 0x400A;
constexpr cl_device_info amd_topology = 0x4037, amd_board_name = 0x4038;

template <typename T>
std::optional<T> query(const cl::Device& device, cl_device_info name) {
  T value{};
  return clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) == CL_SUCCESS ? std::optional(value)
                                                                                      : std::nullopt;
}

std::optional<PciAddress> address_of(const cl::Device& device, const std::string& extensions) {
  if (contains(extensions, "cl_khr_pci_bus_info")) {
    if (const auto info = query<std::array<cl_uint, 4>>(device, khr_pci_bus_info)) {
      return PciAddress{(*info)[0], (*info)[1], (*info)[2], (*info)[3]};
    }
  }
  if (contains(extensions, "cl_nv_device_attribute_query")) {
    const auto bus = query<cl_uint>(device, nvidia_bus), slot = query<cl_uint>(device, nvidia_slot);
    if (bus && slot) return PciAddress{query<cl_uint>(device, nvidia_domain), *bus, *slot >> 3U, *slot & 7U};
  }
  if (contains(extensions, "cl_amd_device_attribute_query")) {
    struct Topology {
      cl_uint type;
      std::array<cl_uchar, 17> unused;
      cl_uchar bus, device, function;
    };
    const auto topology = query<Topology>(device, amd_topology);
    if (topology && topology->type == 1) return PciAddress{{}, topology->bus, topology->device, topology->function};
  }
  return std::nullopt;
}

// AMD's runtime gives the chip's name, such as "gfx1030", where people expect the board's.
std::string name_of(const cl::Device& device, const std::string& extensions) {
  std::string board;
  if (contains(extensions, "cl_amd_device_attribute_query")) {
    board = query<std::array<char, 256>>(device, amd_board_name).value_or(std::array<char, 256>{}).data();
  }
  const std::string name(trim(device.getInfo<CL_DEVICE_NAME>()));
  return board.empty() || board == name ? name : fmt::format("{} ({})", trim(board), name);
}

Limits limits_of(const cl::Device& device) {
  const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
  Limits limits{.max_work_group = number(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
                .compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
                .memory = number(query<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE).value_or(0)),
                .local_memory = number(query<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE).value_or(0)),
                .max_alloc = number(query<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE).value_or(0))};
  const auto items = query<std::array<std::size_t, 3>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  for (std::size_t i = 0; i < 3; ++i)
    limits.max_work_items.at(i) = items ? number(items->at(i)) : limits.max_work_group;
  return limits;
}

std::string_view error_name(cl_int code) {
  // The specification numbers errors in two runs, from -1 and from -30.
  static const Words runtime_errors = split(
      "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES "
      "OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH "
      "IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET "
      "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE "
      "DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE",
      ' ');
  static const Words argument_errors = split(
      "INVALID_VALUE INVALID_DEVICE_TYPE INVALID_PLATFORM INVALID_DEVICE INVALID_CONTEXT INVALID_QUEUE_PROPERTIES "
      "INVALID_COMMAND_QUEUE INVALID_HOST_PTR INVALID_MEM_OBJECT INVALID_IMAGE_FORMAT_DESCRIPTOR INVALID_IMAGE_SIZE "
      "INVALID_SAMPLER INVALID_BINARY INVALID_BUILD_OPTIONS INVALID_PROGRAM INVALID_PROGRAM_EXECUTABLE "
      "INVALID_KERNEL_NAME INVALID_KERNEL_DEFINITION INVALID_KERNEL INVALID_ARG_INDEX INVALID_ARG_VALUE "
      "INVALID_ARG_SIZE INVALID_KERNEL_ARGS INVALID_WORK_DIMENSION INVALID_WORK_GROUP_SIZE INVALID_WORK_ITEM_SIZE "
      "INVALID_GLOBAL_OFFSET INVALID_EVENT_WAIT_LIST INVALID_EVENT INVALID_OPERATION INVALID_GL_OBJECT "
      "INVALID_BUFFER_SIZE INVALID_MIP_LEVEL INVALID_GLOBAL_WORK_SIZE INVALID_PROPERTY INVALID_IMAGE_DESCRIPTOR "
      "INVALID_COMPILER_OPTIONS INVALID_LINKER_OPTIONS INVALID_DEVICE_PARTITION_COUNT",
      ' ');
  const bool is_argument_error = code <= CL_INVALID_VALUE;
  const Words& names = is_argument_error ? argument_errors : runtime_errors;
  const auto position = static_cast<std::size_t>((is_argument_error ? CL_INVALID_VALUE : CL_DEVICE_NOT_FOUND) - code);
  return position < names.size() ? std::string_view(names[position]) : "UNKNOWN_ERROR";
}

}  // namespace

std::vector<cl::Platform> platforms() {
  if (!opencl_is_installed()) return {};
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl::Platform> all;
  if (status != CL_PLATFORM_NOT_FOUND_KHR && (status != CL_SUCCESS || count > 0)) cl::Platform::get(&all);
  return all;
}

std::vector<cl::Device> devices_of(const cl::Platform& platform) {
  // A platform that cannot list its devices has none for workers either, and must not hide the other platforms.
  cl_uint count = 0;
  std::vector<cl::Device> all;
  if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS && count > 0) {
    platform.getDevices(CL_DEVICE_TYPE_ALL, &all);
  }
  return all;
}

DeviceFacts facts_of(const cl::Device& device) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  DeviceFacts facts{.name = printable(name_of(device, extensions)),
                    .vendor = printable(vendor_name(device.getInfo<CL_DEVICE_VENDOR>())),
                    .type = (type & CL_DEVICE_TYPE_GPU) != 0   ? DeviceType::gpu
                            : (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::cpu
                                                               : DeviceType::other,
                    .pci = address_of(device, extensions),
                    .driver = printable(device.getInfo<CL_DRIVER_VERSION>()),
                    .opencl = printable(device.getInfo<CL_DEVICE_VERSION>()),
                    .limits = limits_of(device)};
  facts.integrated = facts.type == DeviceType::gpu && query<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
  if (const auto uuid = contains(extensions, "cl_khr_device_uuid") ? query<std::array<cl_uchar, 16>>(device, khr_uuid)
                                                                   : std::nullopt) {
    facts.uuid = parse_uuid(fmt::format("{:02x}", fmt::join(*uuid, "")));
  }
  return facts;
}

std::string describe(const cl::Error& error) {
  return fmt::format("CL_{} ({}) in {}", error_name(error.err()), error.err(), error.what());
}

cl::Program build_kernels(const cl::Context& context, const std::string& name, const std::string& options) {
  static const std::map<std::string, std::string> sources{
#include "kernels.inc"
  };
  cl::Program program(context, sources.at(name));
  try {
    program.build(options.c_str());
  } catch (const cl::BuildError& error) {
    for (const auto& [device, log] : error.getBuildLog()) fmt::print(stderr, "{}\n", log);
    throw;
  }
  return program;
}

}  // namespace gpusup::worker
