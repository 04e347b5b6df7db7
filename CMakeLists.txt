cmake_minimum_required(VERSION 3.25)
project(lazytensor VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Lazy tensors and a tensor compiler behind a C ABI")

option(LT_BUILD_TESTS "Build the Check suites" ON)
option(LT_WERROR "Treat compiler warnings as errors" OFF)
set(LT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

enable_testing()
add_subdirectory(src/support)
add_subdirectory(cache)
add_subdirectory(lowering)
add_subdirectory(driver)
add_subdirectory(src)
add_subdirectory(bench)
add_subdirectory(examples)
add_subdirectory(tools/command)
include(cmake/install.cmake)
if(LT_BUILD_TESTS)
  add_subdirectory(tests)
endif()
