# Embeds in the plug-in the part of libclc that builtins_libclc.c calls. Without libclc the driver
# still builds, and a kernel that needs it fails to compile for an NVIDIA GPU.
find_file(LT_LIBCLC nvptx64--.bc PATH_SUFFIXES lib/clc share/clc ../lib/clc ../share/clc)
find_program(LT_LLVM_EXTRACT NAMES llvm-extract-${LT_LLVM_VERSION} llvm-extract
             HINTS ${LT_LLVM_INCLUDE}/../bin)
if(NOT LT_LIBCLC OR NOT LT_LLVM_EXTRACT)
  message(STATUS "No libclc: NVIDIA GPUs will lack the less common math functions")
  return()
endif()

set(functions "exp|expm1|log|log2|log10|log1p|a?(sin|cos|tan)h?|erfc?|lgamma|pow|hypot|atan2|fmod")
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/libclc.bc)
add_custom_command(OUTPUT ${bitcode} DEPENDS ${LT_LIBCLC} VERBATIM
                   COMMAND ${LT_LLVM_EXTRACT} --recursive --rglob=.* -o ${bitcode} ${LT_LIBCLC}
                           "--rfunc=^_Z[0-9]+(${functions})(f|d|ff|dd)$")
set_source_files_properties(compiler/libclc.c PROPERTIES OBJECT_DEPENDS ${bitcode}
                            COMPILE_DEFINITIONS LIBCLC_BITCODE="${bitcode}")
