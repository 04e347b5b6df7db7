# What `cmake --install` leaves. Every path in it is relative, so the prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The library finds its plug-in and the driver beside itself.
set(loaded_at_run_time lazytensor_llvm ze_lazytensor ze_lazytensor_llvm)
set_target_properties(${loaded_at_run_time} PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS ${loaded_at_run_time} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
install(TARGETS lazytensor EXPORT lazytensor
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE TYPE DOC COMPONENT development)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lt_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS lt_command RUNTIME COMPONENT command)

install(FILES include/lazytensor.h TYPE INCLUDE COMPONENT development)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lazytensor)
install(EXPORT lazytensor NAMESPACE lazytensor:: FILE lazytensor-config.cmake
        DESTINATION ${package_folder} COMPONENT development)
write_basic_package_version_file(lazytensor-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lazytensor-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lazytensor.pc.in lazytensor.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lazytensor.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

# The Python package compiles these for a PyTorch that it has no extension for.
set(torch_sources COMPONENT torch_sources EXCLUDE_FROM_ALL)
install(DIRECTORY bindings/torch DESTINATION src ${torch_sources}
        FILES_MATCHING PATTERN *.cpp PATTERN *.h)
install(FILES include/lazytensor.h DESTINATION src/include ${torch_sources})

# All that saved programs with kernels need, and no LLVM: cmake --install ... --component serving
set(serving COMPONENT serving EXCLUDE_FROM_ALL)
install(TARGETS lazytensor ze_lazytensor lt_command
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${serving} NAMELINK_SKIP RUNTIME ${serving})
file(REAL_PATH ${LT_SLEEF_LIBRARY} sleef)
cmake_path(GET sleef FILENAME sleef_name)
string(REGEX MATCH "^.*\\.so\\.[0-9]+" sleef_soname ${sleef_name})
install(FILES ${sleef} TYPE LIB RENAME ${sleef_soname} ${serving})
