include(GoogleTest)

# Stand-ins that are loaded or run in place of drivers and real workers. They stay out of bin/.
set(doubles ${CMAKE_CURRENT_BINARY_DIR}/doubles)
add_executable(scripted-worker doubles/scripted_worker.cpp doubles/scripted_${platform}.cpp)
set_target_properties(scripted-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${doubles})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/${platform}/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC daemon GTest::gmock nlohmann_json::nlohmann_json)
# The tests themselves gain nothing from being optimised, and compile three times faster.
target_compile_options(test_support PUBLIC -O0)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" DOUBLES_DIR="${doubles}")
target_precompile_headers(test_support PRIVATE
  <filesystem> <random> <fmt/format.h> <gmock/gmock.h> <nlohmann/json.hpp>)

function(gpusup_suite suite)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  target_link_libraries(${suite}_tests PRIVATE test_support)
  target_precompile_headers(${suite}_tests REUSE_FROM test_support)
  set_target_properties(${suite}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(${suite}_tests gpusup scripted-worker)
  gtest_discover_tests(${suite}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 900 LABELS ${suite})
endfunction()

gpusup_suite(unit)
gpusup_suite(portable)
if(WIN32)
  return()
endif()

foreach(library stub_driver stub_nvml faults)
  add_library(${library} MODULE doubles/${library}.cpp)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(${library} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${doubles})
endforeach()
gpusup_suite(system)
target_link_libraries(system_tests PRIVATE SQLite3::SQLite3)
add_dependencies(system_tests stub_driver stub_nvml faults)

# Always compiled, so that they cannot rot; linked with libFuzzer by the `fuzz` preset.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  if(GPUSUP_FUZZ)
    add_executable(fuzz_${name} ${source} support/pure_rig.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_include_directories(fuzz_${name} PRIVATE .)
  target_link_libraries(fuzz_${name} PRIVATE config control core observe plan report)
  target_precompile_headers(fuzz_${name} REUSE_FROM common_headers)
endforeach()
