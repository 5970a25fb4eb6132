find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(spdlog REQUIRED)

# Boost is the system's, unless scripts/build had to unpack a newer one.
set(GPUSUP_BOOST_DIR ${PROJECT_SOURCE_DIR}/build/boost CACHE PATH "Boost as unpacked by scripts/build")
add_library(platform_libraries INTERFACE)
# Waiting through a pidfd can block the event loop, and older kernels have none.
target_compile_definitions(platform_libraries INTERFACE BOOST_PROCESS_V2_DISABLE_PIDFD_OPEN)
if(EXISTS ${GPUSUP_BOOST_DIR}/process-src)
  set(source ${GPUSUP_BOOST_DIR}/process-src)
  add_library(boost_process_objects STATIC
    ${source}/error.cpp ${source}/detail/last_error.cpp ${source}/detail/throw_error.cpp
    ${source}/posix/close_handles.cpp)
  target_include_directories(boost_process_objects SYSTEM PUBLIC ${GPUSUP_BOOST_DIR}/include)
  target_compile_definitions(boost_process_objects PUBLIC BOOST_PROCESS_USE_STD_FS)
  target_compile_options(boost_process_objects PRIVATE -w)
  target_link_libraries(platform_libraries INTERFACE boost_process_objects)
else()
  find_package(Boost 1.83 CONFIG REQUIRED)
  if(Boost_VERSION VERSION_LESS 1.86)
    target_compile_definitions(platform_libraries INTERFACE BOOST_PROCESS_USE_STD_FS)
    target_link_libraries(platform_libraries INTERFACE Boost::headers)
  else()
    find_package(Boost CONFIG REQUIRED COMPONENTS process)
    target_link_libraries(platform_libraries INTERFACE Boost::process)
  endif()
endif()
