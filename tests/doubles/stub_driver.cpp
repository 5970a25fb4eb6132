// An OpenCL driver that lists devices and can do nothing else. Each copy of the library is one driver, described by
// the file of the same name with ".txt" added: a line for each platform or device, as `key=value` pairs between
// semicolons. The line "hang" makes it hang, and "crash" makes it crash.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace {

cl_icd_dispatch functions;

struct Object {
  const cl_icd_dispatch* dispatch = &functions;
  std::map<std::string, std::string>* facts = nullptr;
  Object* platform = nullptr;

  [[nodiscard]] std::string get(const std::string& key, const std::string& usual = "") const {
    return facts->contains(key) ? facts->at(key) : usual;
  }
};

std::deque<std::map<std::string, std::string>> all_facts;
std::deque<Object> platforms, devices;

bool is_masked(const Object& device) {
  const char* mask = std::getenv("CUDA_VISIBLE_DEVICES");
  return mask != nullptr && device.platform->get("vendor") == "NVIDIA Corporation" &&
         mask != "GPU-" + device.get("uuid");
}

void read_description() {
  Dl_info library{};
  dladdr(&functions, &library);
  std::ifstream file(std::string(library.dli_fname) + ".txt");
  for (std::string line; std::getline(file, line);) {
    if (line == "crash") std::abort();
    while (line == "hang") pause();
    Object object{.facts = &all_facts.emplace_back(), .platform = platforms.empty() ? nullptr : &platforms.back()};
    std::istringstream pairs(line);
    for (std::string key, value; std::getline(pairs, key, '=') && std::getline(pairs, value, ';');)
      (*object.facts)[key] = value;
    if (object.facts->contains("platform")) platforms.push_back(object);
    if (object.facts->contains("device") && !is_masked(object)) devices.push_back(object);
  }
}

struct Answer {
  std::size_t room;
  void* value;
  std::size_t* size;

  cl_int bytes(const void* data, std::size_t length) const {
    if (size != nullptr) *size = length;
    if (value != nullptr && room < length) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, length);
    return CL_SUCCESS;
  }
  [[nodiscard]] cl_int text(const std::string& data) const { return bytes(data.c_str(), data.size() + 1); }
  template <typename T>
  [[nodiscard]] cl_int of(T data) const {
    return bytes(static_cast<const void*>(&data), sizeof data);
  }
};

cl_int platform_info(cl_platform_id id, cl_platform_info name, std::size_t room, void* value, std::size_t* size) {
  const auto& platform = *reinterpret_cast<Object*>(id);
  const std::map<cl_uint, std::string> texts{
      {CL_PLATFORM_NAME, platform.get("platform")}, {CL_PLATFORM_VENDOR, platform.get("vendor")},
      {CL_PLATFORM_VERSION, "OpenCL 1.2 stub"},     {CL_PLATFORM_PROFILE, "FULL_PROFILE"},
      {CL_PLATFORM_EXTENSIONS, "cl_khr_icd"},       {CL_PLATFORM_ICD_SUFFIX_KHR, platform.get("suffix", "STUB")}};
  return texts.contains(name) ? Answer{room, value, size}.text(texts.at(name)) : CL_INVALID_VALUE;
}

cl_device_type type_of(const Object& device) {
  return device.get("type") == "cpu" ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
}

cl_int device_ids(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id* found, cl_uint* count) {
  cl_uint seen = 0;
  for (Object& device : devices) {
    if (device.platform != reinterpret_cast<Object*>(id) || (type_of(device) & type) == 0) continue;
    if (found != nullptr && seen < room) found[seen] = reinterpret_cast<cl_device_id>(&device);
    ++seen;
  }
  if (count != nullptr) *count = seen;
  return seen > 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

std::string extensions_of(const Object& device) {
  const std::map<std::string, std::string> by_query{
      {"khr", "cl_khr_pci_bus_info"}, {"nv", "cl_nv_device_attribute_query"}, {"amd", "cl_amd_device_attribute_query"}};
  return (device.get("pci").empty() ? "" : by_query.at(device.get("query", "khr"))) +
         (device.get("uuid").empty() ? "" : " cl_khr_device_uuid");
}

cl_int identity_info(const Object& device, cl_device_info name, const Answer& answer) {
  std::array<cl_uint, 4> pci{};
  std::istringstream address(device.get("pci"));
  for (cl_uint& part : pci) (address >> std::hex >> part).ignore();
  const std::string query = device.get("pci").empty() ? "" : device.get("query", "khr");
  if (query == "khr" && name == 0x410F) return answer.of(pci);
  if (query == "nv" && name >= 0x4008 && name <= 0x400A)
    return answer.of(std::array{pci[1], pci[2] << 3U | pci[3], pci[0]}.at(name - 0x4008));
  if (query == "amd" && name == 0x4037) {
    std::array<cl_uchar, 24> topology{1};
    for (std::size_t i = 1; i < 4; ++i) topology.at(20 + i) = static_cast<cl_uchar>(pci.at(i));
    return answer.of(topology);
  }
  std::string digits = device.get("uuid");
  if (name != 0x106A || digits.empty()) return CL_INVALID_VALUE;
  std::erase(digits, '-');
  std::array<cl_uchar, 16> uuid{};
  for (std::size_t i = 0; i < uuid.size(); ++i)
    uuid.at(i) = static_cast<cl_uchar>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
  return answer.of(uuid);
}

cl_int device_info(cl_device_id id, cl_device_info name, std::size_t room, void* value, std::size_t* size) {
  const auto& device = *reinterpret_cast<Object*>(id);
  const Answer answer{room, value, size};
  const std::size_t group = std::stoul(device.get("group", "1024"));
  switch (name) {
    case CL_DEVICE_NAME:
      return answer.text(device.get("device"));
    case CL_DEVICE_VENDOR:
      return answer.text(device.get("vendor", device.platform->get("vendor")));
    case CL_DEVICE_VERSION:
      return answer.text("OpenCL 1.2 stub");
    case CL_DRIVER_VERSION:
      return answer.text(device.platform->get("driver", "1.0"));
    case CL_DEVICE_EXTENSIONS:
      return answer.text(extensions_of(device));
    case CL_DEVICE_PLATFORM:
      return answer.of<void*>(device.platform);
    case CL_DEVICE_TYPE:
      return answer.of(type_of(device));
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return answer.of<cl_bool>(device.get("type") == "integrated" ? CL_TRUE : CL_FALSE);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return answer.of<cl_uint>(36);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
      return answer.of(group);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
      return answer.of(std::array{group, group, group});
    case CL_DEVICE_GLOBAL_MEM_SIZE:
      return answer.of(cl_ulong{8} << 30U);
    case CL_DEVICE_LOCAL_MEM_SIZE:
      return answer.of(cl_ulong{32} << 10U);
    default:
      return identity_info(device, name, answer);
  }
}

cl_int platform_ids(cl_uint room, cl_platform_id* found, cl_uint* count) {
  if (functions.clGetPlatformInfo == nullptr) read_description();
  functions.clGetPlatformInfo = platform_info;
  functions.clGetDeviceIDs = device_ids;
  functions.clGetDeviceInfo = device_info;
  functions.clRetainDevice = functions.clReleaseDevice = [](cl_device_id) -> cl_int { return CL_SUCCESS; };
  for (cl_uint i = 0; found != nullptr && i < room && i < platforms.size(); ++i)
    found[i] = reinterpret_cast<cl_platform_id>(&platforms[i]);
  if (count != nullptr) *count = static_cast<cl_uint>(platforms.size());
  return platforms.empty() ? CL_PLATFORM_NOT_FOUND_KHR : CL_SUCCESS;
}

}  // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* func_name) {
  if (std::strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0) return reinterpret_cast<void*>(platform_ids);
  return std::strcmp(func_name, "clGetPlatformInfo") == 0 ? reinterpret_cast<void*>(platform_info) : nullptr;
}
