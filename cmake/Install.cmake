# A tree that runs from wherever it is put.
install(TARGETS gpusup gpusup-worker DESTINATION bin)
install(DIRECTORY config/profiles DESTINATION share/gpusup)
install(FILES config/example.yaml DESTINATION share/gpusup)
install(DIRECTORY docs DESTINATION share/doc/gpusup)
install(FILES README.md LICENSE CHANGELOG.md DESTINATION share/doc/gpusup)
if(WIN32)
  return()
endif()

install(FILES systemd/gpusup.service DESTINATION lib/systemd/system)
install(FILES packaging/gpusup.1 DESTINATION share/man/man1)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME gpusup)

# Every library but glibc's comes along. The older kind of search path also serves the libraries' own dependencies.
set_target_properties(gpusup PROPERTIES INSTALL_RPATH $ORIGIN/../lib/gpusup)
target_link_options(gpusup PRIVATE LINKER:--disable-new-dtags)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:gpusup> RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
  foreach(library IN LISTS libraries)
    file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/gpusup FOLLOW_SYMLINK_CHAIN)
  endforeach()
]])
