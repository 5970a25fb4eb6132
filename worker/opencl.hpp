#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <string>
#include <vector>

#include "model/device.hpp"

namespace gpusup::worker {

/// Empty when no driver is installed.
std::vector<cl::Platform> platforms();
std::vector<cl::Device> devices_of(const cl::Platform& platform);

DeviceFacts facts_of(const cl::Device& device);

/// "CL_INVALID_WORK_GROUP_SIZE (-54) in clEnqueueNDRangeKernel".
std::string describe(const cl::Error& error);

/// Builds one of the files in kernels/. The compiler's messages go to stderr if it fails.
cl::Program build_kernels(const cl::Context& context, const std::string& name, const std::string& options);

}  // namespace gpusup::worker
