cmake_minimum_required(VERSION 3.25)
project(gpusup VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Modules.cmake)

add_subdirectory(supervisor)
add_subdirectory(worker)
add_subdirectory(bench)

find_package(GTest QUIET)
if(TARGET GTest::gmock_main)
  enable_testing()
  add_subdirectory(tests)
endif()
