add_executable(gpusup-worker burn.cpp burn_reference.cpp drm_users.cpp hwmon.cpp main.cpp nvml.cpp opencl.cpp probe.cpp sensors.cpp)
target_include_directories(gpusup-worker PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(gpusup-worker PRIVATE GPUSUP_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpusup-worker PRIVATE
  model CLI11::CLI11 nlohmann_json::nlohmann_json OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(gpusup-worker REUSE_FROM common_headers)
gpusup_embed(gpusup-worker kernels.inc ${PROJECT_SOURCE_DIR}/kernels/burn.cl)
