# The bundled Level Zero driver, and its compiler, which is a plug-in.
find_library(LT_SLEEF_LIBRARY sleef REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB compiler_sources CONFIGURE_DEPENDS compiler/*.c)
list(REMOVE_ITEM sources ${compiler_sources} ${CMAKE_CURRENT_SOURCE_DIR}/binary.c)

# A cached native binary must not outlive a change to the code that made it, or to its interface.
file(GLOB identifying CONFIGURE_DEPENDS compiler/* binary.* cpu/work_item.h
     ${PROJECT_SOURCE_DIR}/src/spirv/*.[ch]*)
lt_digest(sources_id ${identifying})
string(SHA1 compiler_id "${LT_LLVM_RELEASE}${sources_id}")
set_source_files_properties(compiler_plugin.c PROPERTIES COMPILE_DEFINITIONS
                            "COMPILER_ID=\"${compiler_id}\";COMPILER_SOURCES_ID=\"${sources_id}\"")

add_library(lt_driver_binary OBJECT binary.c)

add_library(ze_lazytensor_llvm MODULE ${compiler_sources})
include(compiler/libclc.cmake)
target_link_libraries(ze_lazytensor_llvm PRIVATE lt_driver_binary lt_translator lt_lasting_statics)
target_link_options(ze_lazytensor_llvm PRIVATE ${LT_NO_UNDEFINED} -Wl,--build-id -Wl,-z,nodelete)

# Only kernels call SLEEF and libm, so the linker must be told to keep them.
add_library(ze_lazytensor MODULE ${sources})
target_link_libraries(ze_lazytensor PRIVATE lt_driver_binary lt_support
                      -Wl,--push-state,--no-as-needed ${LT_SLEEF_LIBRARY} m -Wl,--pop-state)
target_link_options(ze_lazytensor PRIVATE -Wl,-z,nodelete -Wl,--build-id -Wl,--exclude-libs,ALL)
add_dependencies(ze_lazytensor ze_lazytensor_llvm)

# What the fuzzer of native binaries needs, without a device.
add_library(lt_driver_loader STATIC EXCLUDE_FROM_ALL binary.c query.c cpu/imports.c cpu/program.c)
target_link_libraries(lt_driver_loader PUBLIC lt_support)
