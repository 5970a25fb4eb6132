#pragma once

#include <cstdint>
#include <optional>
#include <string>

/// What gpusup-worker needs of the operating system.
namespace gpusup::worker {

/// Makes each line of output leave at once.
void flush_every_line();

/// False where the OpenCL loader, which only a driver installs, is absent.
bool opencl_is_installed();
extern const char* const usual_nvml;

/// Null if there is none.
void* open_library(const std::string& name);
void* find_function(void* library, const char* name);

/// The file of the OpenCL driver that holds this function, if a loader can be told to use that driver alone.
std::string driver_holding(void* function);

/// The pid of the worker that a process belongs to.
std::optional<std::int64_t> leader_of(std::int64_t pid);

}  // namespace gpusup::worker
