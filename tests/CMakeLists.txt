# One Check program for each folder of tests. Each folder's CMakeLists.txt calls lt_add_suite.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# Builds the C files of the current folder into test_<name>, linked with the other arguments.
function(lt_add_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  add_executable(test_${name} ${sources} ${PROJECT_SOURCE_DIR}/tests/harness.c)
  target_link_libraries(test_${name} PRIVATE ${ARGN} PkgConfig::CHECK)
  if(LT_SANITIZE MATCHES address)
    target_sources(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/asan_fork.c)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Runs a suite's FORKING_TESTs apart, as <name>_forks, so that only they relax ThreadSanitizer. It
# would end a child that starts threads, and blame a child for the threads of its parent.
function(lt_split_forking_tests name)
  add_test(NAME ${name}_forks COMMAND test_${name})
  set(relaxed TSAN_OPTIONS=path_list_append:die_after_fork=0:report_thread_leaks=0)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CK_EXCLUDE_TAGS=forks)
  set_tests_properties(${name}_forks PROPERTIES ENVIRONMENT CK_INCLUDE_TAGS=forks
                       ENVIRONMENT_MODIFICATION ${relaxed})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
