# It has its own copies of what it needs from the model and the C++ library. A shared one that came with gpusup
# could be older than what a driver needs.
add_executable(gpusup-worker
  burn.cpp burn_reference.cpp drm_users.cpp hwmon.cpp main.cpp nvml.cpp opencl.cpp platform_${platform}.cpp probe.cpp
  sensors.cpp ../supervisor/model/device.cpp ../supervisor/model/text.cpp ${resources})
target_include_directories(gpusup-worker PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/model)
target_compile_definitions(gpusup-worker PRIVATE GPUSUP_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpusup-worker PRIVATE
  fmt::fmt-header-only CLI11::CLI11 nlohmann_json::nlohmann_json OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(gpusup-worker PRIVATE $<$<CONFIG:Release>:-static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL>)
gpusup_embed(gpusup-worker kernels.inc ${PROJECT_SOURCE_DIR}/kernels/burn.cl)
