#include "worker/nvml.hpp"

#include <array>
#include <mutex>

#include "worker/platform.hpp"

namespace gpusup::worker {
namespace {

// The few parts of NVML's interface that are used, declared here so that building needs no NVIDIA headers.
using Card = void*;
constexpr int gpu_sensor = 0, slowdown_threshold = 1, graphics_clock = 0, memory_clock = 2;
struct Utilization {
  unsigned gpu, memory;
};
struct MemoryInfo {
  unsigned version = sizeof(MemoryInfo) | 2U << 24U;
  unsigned long long total = 0, reserved = 0, free = 0, used = 0;
};
struct ProcessInfo {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

template <typename... Arguments>
bool call(void* nvml, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(find_function(nvml, name));
  return function != nullptr && function(arguments...) == 0;
}

// Tried again at each reading, because the driver may come up after the supervisor.
void* initialised(const std::string& library) {
  static std::mutex mutex;
  static void* ready = nullptr;
  const std::scoped_lock lock(mutex);
  if (ready == nullptr) {
    void* nvml = open_library(library);
    if (nvml != nullptr && call(nvml, "nvmlInit_v2")) ready = nvml;
  }
  return ready;
}

std::vector<std::int64_t> sessions_on(void* nvml, Card card) {
  std::vector<ProcessInfo> processes(1024);
  auto count = static_cast<unsigned>(processes.size());
  if (!call(nvml, "nvmlDeviceGetComputeRunningProcesses_v2", card, &count, processes.data())) return {};
  processes.resize(count);
  std::vector<std::int64_t> sessions;
  for (const ProcessInfo& process : processes) {
    if (const auto leader = leader_of(process.pid)) sessions.push_back(*leader);
  }
  return sessions;
}

}  // namespace

std::optional<Sensors> read_nvml(const std::string& library, const PciAddress& card) {
  void* nvml = initialised(library);
  Card handle = nullptr;
  if (nvml == nullptr || !call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", card.full().c_str(), &handle)) {
    return std::nullopt;
  }
  const auto number = [&](const char* name, auto... which) {
    unsigned value = 0;
    return call(nvml, name, handle, which..., &value) ? std::optional<double>(value) : std::nullopt;
  };
  Sensors sensors{.temperature = number("nvmlDeviceGetTemperature", gpu_sensor),
                  .temperature_limit = number("nvmlDeviceGetTemperatureThreshold", slowdown_threshold),
                  .core_clock = number("nvmlDeviceGetClockInfo", graphics_clock),
                  .memory_clock = number("nvmlDeviceGetClockInfo", memory_clock),
                  .fan = number("nvmlDeviceGetFanSpeed"),
                  .users = sessions_on(nvml, handle)};
  if (const auto milliwatts = number("nvmlDeviceGetPowerUsage")) sensors.power = *milliwatts / 1000;
  if (Utilization use{}; call(nvml, "nvmlDeviceGetUtilizationRates", handle, &use)) sensors.load = use.gpu;
  if (MemoryInfo memory; call(nvml, "nvmlDeviceGetMemoryInfo_v2", handle, &memory)) {
    sensors.memory_used = static_cast<double>(memory.used);
  }
  return sensors;
}

}  // namespace gpusup::worker
