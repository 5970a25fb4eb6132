enable_language(RC)
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX PCRE2_STATIC SPDLOG_FMT_EXTERNAL)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
include_directories(SYSTEM ${GPUSUP_SYSROOT}/include)

# These are only headers here, and the line above finds them.
foreach(library CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog OpenCL::OpenCL)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
target_link_libraries(OpenCL::OpenCL INTERFACE ${GPUSUP_SYSROOT}/lib/libOpenCL.a)

add_library(platform_libraries INTERFACE)
target_include_directories(platform_libraries SYSTEM INTERFACE ${PROJECT_SOURCE_DIR}/build/boost/include)
target_link_libraries(platform_libraries INTERFACE ws2_32 mswsock netapi32)

set(resources ${PROJECT_SOURCE_DIR}/winsvc/gpusup.rc)
execute_process(COMMAND x86_64-w64-mingw32-windmc ${PROJECT_SOURCE_DIR}/winsvc/messages.mc
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
include_directories($<$<COMPILE_LANGUAGE:RC>:${PROJECT_BINARY_DIR}>)

if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # std::codecvt<wchar_t, char, std::mbstate_t>::do_in
  set(narrow_to_wide _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
  add_library(utf8_paths STATIC ${CMAKE_CURRENT_LIST_DIR}/mingw_utf8_paths.cpp)
  target_compile_definitions(utf8_paths PRIVATE NARROW_TO_WIDE="${narrow_to_wide}")
  target_link_options(utf8_paths INTERFACE LINKER:--wrap=${narrow_to_wide} LINKER:--undefined=__wrap_${narrow_to_wide})
  link_libraries(utf8_paths)
endif()
