file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     api/*.c executor/*.c files/*.c gradient/*.c graph/*.c metrics/*.c ops/*.c runtime/*.c)
add_library(lt_objects OBJECT ${sources})
target_link_libraries(lt_objects PUBLIC lt_lowering lt_cache lt_ir lt_support ${LT_JANSSON_LIBRARY})
target_compile_definitions(lt_objects PRIVATE LT_VERSION="${PROJECT_VERSION}")
# The kernels in a saved program serve any build of the sources that decide what a kernel is.
file(GLOB_RECURSE identifying CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lowering/*.[ch] ir/*.[ch])
lt_digest(lowering_id ${identifying})
set_source_files_properties(files/program/kernel_sets.c PROPERTIES
                            COMPILE_DEFINITIONS LOWERING_ID="${lowering_id}")
# Ops call each other directly, not through the dynamic linker.
target_compile_options(lt_objects PRIVATE -fno-semantic-interposition)

# The whole library with its internals in reach, for tests.
add_library(lt_internal STATIC)
target_link_libraries(lt_internal PUBLIC lt_objects)

# It is never unmapped, as threads that used it run its code when they exit.
add_library(lazytensor SHARED)
target_link_libraries(lazytensor PRIVATE lt_objects)
set_target_properties(lazytensor PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(lazytensor PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  "LINKER:--wrap=stdin" # see files/json_arena.c
  "LINKER:-z,nodelete,--build-id,-Bsymbolic-functions")
