# One Check program for each folder of tests. Each folder's CMakeLists.txt calls lt_add_suite.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Builds the C files of the current folder into test_<name>, linked with the other arguments.
function(lt_add_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(test_${name} ${sources} ${PROJECT_SOURCE_DIR}/tests/harness.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN} PkgConfig::CHECK)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
