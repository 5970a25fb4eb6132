# Parsing the standard library is most of the time that a small file takes to compile.
add_library(common_headers OBJECT ${CMAKE_CURRENT_LIST_DIR}/common_headers.cpp)
target_link_libraries(common_headers PRIVATE fmt::fmt)
target_precompile_headers(common_headers PRIVATE
  <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <optional> <set> <string> <variant> <vector>
  <fmt/format.h>)

# One library for one folder of supervisor/. Its include path holds that folder alone, so a file that includes
# a header from a folder that is not under USES does not compile.
function(gpusup_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(folder ${PROJECT_SOURCE_DIR}/supervisor/${name})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/${platform}/*.cpp)
  add_library(${name} STATIC ${sources})
  set(visible ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${visible})
  file(CREATE_LINK ${folder} ${visible}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${visible})
  target_link_libraries(${name} PUBLIC fmt::fmt ${arg_USES} PRIVATE ${arg_LIBRARIES})
  target_precompile_headers(${name} REUSE_FROM common_headers)
endfunction()
