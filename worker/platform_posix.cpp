#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "worker/platform.hpp"

namespace gpusup::worker {

const char* const usual_nvml = "libnvidia-ml.so.1";

void flush_every_line() { std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ); }
bool opencl_is_installed() { return true; }
void* open_library(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW); }
void* find_function(void* library, const char* name) { return dlsym(library, name); }

std::string driver_holding(void* function) {
  Dl_info location{};
  if (dladdr(function, &location) == 0) return {};
  void* library = dlopen(location.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const bool loadable = library != nullptr && dlsym(library, "clGetExtensionFunctionAddress") != nullptr;
  return loadable ? std::filesystem::absolute(location.dli_fname).string() : "";
}

std::optional<std::int64_t> leader_of(std::int64_t pid) {
  const pid_t session = pid > 0 ? getsid(static_cast<pid_t>(pid)) : -1;
  return session > 0 ? std::optional(session) : std::nullopt;
}

}  // namespace gpusup::worker
