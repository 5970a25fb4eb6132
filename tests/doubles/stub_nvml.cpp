// NVIDIA's management library, answering from the files $STUB_NVML/<address>/<reading>. A FIFO makes a reading hang.

#include <cstdlib>
#include <fstream>
#include <string>

namespace {

constexpr int not_supported = 3;

thread_local std::string card;

template <typename Number>
int read(const char* name, Number* value) {
  return std::ifstream(card + name) >> *value ? 0 : not_supported;
}

struct ProcessInfo {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** handle) {
  const char* folder = std::getenv("STUB_NVML");
  card = std::string(folder != nullptr ? folder : "") + "/" + address + "/";
  *handle = &card;
  return 0;
}
int nvmlDeviceGetTemperature(void* /*card*/, int /*sensor*/, unsigned* value) { return read("temperature", value); }
int nvmlDeviceGetTemperatureThreshold(void* /*card*/, int /*kind*/, unsigned* value) { return read("slowdown", value); }
int nvmlDeviceGetPowerUsage(void* /*card*/, unsigned* value) { return read("milliwatts", value); }
int nvmlDeviceGetFanSpeed(void* /*card*/, unsigned* value) { return read("fan", value); }
int nvmlDeviceGetComputeRunningProcesses_v2(void* /*card*/, unsigned* count, ProcessInfo* processes) {
  *count = read("pid", &processes->pid) == 0 ? 1 : 0;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
