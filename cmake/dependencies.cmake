# Finds the libraries that the project uses. CMAKE_PREFIX_PATH points at other copies.
# An install goes on finding the libraries that are not in the system's own folders.
option(CMAKE_INSTALL_RPATH_USE_LINK_PATH "Keep the folders of dependencies in an install" ON)

find_package(Threads REQUIRED)
find_path(LT_LEVEL_ZERO_INCLUDE level_zero/ze_api.h REQUIRED)
find_path(LT_XXHASH_INCLUDE xxhash.h REQUIRED)
include_directories(SYSTEM ${LT_LEVEL_ZERO_INCLUDE} ${LT_XXHASH_INCLUDE})

# Jansson is linked statically and hidden, as its allocator is set for the whole of a copy.
# conda-forge and Fedora have only the shared library.
find_path(LT_JANSSON_INCLUDE jansson.h REQUIRED)
find_library(LT_JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)
include_directories(SYSTEM ${LT_JANSSON_INCLUDE})

include(${CMAKE_CURRENT_LIST_DIR}/llvm.cmake)
