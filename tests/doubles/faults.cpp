// Preloaded to cause faults that need broken hardware. INJECT_FAULT chooses one:
//   skip_launch   the fourth kernel launch reports success and runs nothing
//   unkillable    SIGKILL has no effect, as on a process that sleeps in a driver

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

bool injects(std::string_view fault) {
  const char* chosen = std::getenv("INJECT_FAULT");
  return chosen != nullptr && chosen == fault;
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                                         const size_t* global_work_offset, const size_t* global_work_size,
                                         const size_t* local_work_size, cl_uint num_events_in_wait_list,
                                         const cl_event* event_wait_list, cl_event* event) {
  static int launches = 0;
  if (++launches == 4 && injects("skip_launch")) {
    return real<decltype(clEnqueueMarkerWithWaitList)>("clEnqueueMarkerWithWaitList")(command_queue, 0, nullptr, event);
  }
  return real<decltype(clEnqueueNDRangeKernel)>("clEnqueueNDRangeKernel")(
      command_queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size, num_events_in_wait_list,
      event_wait_list, event);
}

extern "C" int kill(pid_t pid, int sig) noexcept {
  return sig == SIGKILL && injects("unkillable") ? 0 : real<decltype(kill)>("kill")(pid, sig);
}
