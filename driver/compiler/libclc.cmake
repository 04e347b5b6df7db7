# Embeds in the plug-in the part of libclc that builtins_libclc.c calls. Without libclc the driver
# still builds, and a kernel that needs it fails to compile for an NVIDIA GPU.
find_program(LT_LLVM_EXTRACT llvm-extract PATHS ${LT_LLVM_INCLUDE}/../bin NO_DEFAULT_PATH)
find_program(LT_LLVM_EXTRACT llvm-extract-${LT_LLVM_MAJOR})

# LLVM reads the bitcode of its own version and of earlier ones.
function(lt_is_readable_libclc result file)
  execute_process(COMMAND ${LT_LLVM_EXTRACT} --func=_Z3expd -o /dev/null ${file}
                  RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_file(LT_LIBCLC nvptx64--.bc VALIDATOR lt_is_readable_libclc
          PATH_SUFFIXES lib/clc lib64/clc share/clc ../lib/clc ../share/clc)
if(NOT LT_LIBCLC OR NOT LT_LLVM_EXTRACT)
  message(STATUS "No libclc that LLVM ${LT_LLVM_MAJOR} reads: "
                 "NVIDIA GPUs will lack the less common math functions")
  return()
endif()

set(functions "exp|expm1|log|log2|log10|log1p|a?(sin|cos|tan)h?|erfc?|lgamma|pow|hypot|atan2|fmod")
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/libclc.bc)
add_custom_command(OUTPUT ${bitcode} DEPENDS ${LT_LIBCLC} VERBATIM
                   COMMAND ${LT_LLVM_EXTRACT} --recursive --rglob=.* -o ${bitcode} ${LT_LIBCLC}
                           "--rfunc=^_Z[0-9]+(${functions})(f|d|ff|dd)$")
set_source_files_properties(compiler/libclc.c PROPERTIES OBJECT_DEPENDS ${bitcode}
                            COMPILE_DEFINITIONS LIBCLC_BITCODE="${bitcode}")
