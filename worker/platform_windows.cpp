#include <windows.h>

#include <cstdio>
#include <filesystem>

#include "worker/platform.hpp"

namespace gpusup::worker {

const char* const usual_nvml = "nvml.dll";

// Windows takes line buffering to mean full buffering.
void flush_every_line() { std::setvbuf(stdout, nullptr, _IONBF, 0); }

bool opencl_is_installed() { return open_library("OpenCL.dll") != nullptr; }

// Never from the current directory, which others may be able to write.
void* open_library(const std::string& name) {
  return LoadLibraryExW(std::filesystem::path(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void* find_function(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

// The loader takes its drivers from the registry, and cannot be told otherwise.
std::string driver_holding(void* /*function*/) { return {}; }

std::optional<std::int64_t> leader_of(std::int64_t pid) { return pid; }

}  // namespace gpusup::worker
