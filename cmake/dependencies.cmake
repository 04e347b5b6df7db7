# Finds the libraries that the project uses. CMAKE_PREFIX_PATH points at other copies.
set(LT_LLVM_VERSION 15)

find_package(Threads REQUIRED)
find_path(LT_LEVEL_ZERO_INCLUDE level_zero/ze_api.h REQUIRED)
find_path(LT_XXHASH_INCLUDE xxhash.h REQUIRED)
include_directories(SYSTEM ${LT_LEVEL_ZERO_INCLUDE} ${LT_XXHASH_INCLUDE})

# Jansson is linked statically and hidden, as its allocator is set for the whole of a copy.
find_path(LT_JANSSON_INCLUDE jansson.h REQUIRED)
find_library(LT_JANSSON_LIBRARY libjansson.a REQUIRED)
include_directories(SYSTEM ${LT_JANSSON_INCLUDE})

# Only the plug-ins link lt_llvm: LLVM and the SPIR-V translator.
set(llvm_root lib/llvm-${LT_LLVM_VERSION})
find_path(LT_LLVM_INCLUDE llvm-c/Core.h REQUIRED
          PATH_SUFFIXES ../${llvm_root}/include HINTS /usr/${llvm_root}/include)
find_library(LT_LLVM_LIBRARY LLVM-${LT_LLVM_VERSION} REQUIRED)
find_path(LT_TRANSLATOR_INCLUDE LLVMSPIRVLib/LLVMSPIRVLib.h REQUIRED)
find_library(LT_TRANSLATOR_LIBRARY REQUIRED
             NAMES LLVMSPIRVLib libLLVMSPIRVLib.so.${LT_LLVM_VERSION})
add_library(lt_llvm INTERFACE)
target_include_directories(lt_llvm SYSTEM INTERFACE ${LT_LLVM_INCLUDE} ${LT_TRANSLATOR_INCLUDE})
target_link_libraries(lt_llvm INTERFACE ${LT_TRANSLATOR_LIBRARY} ${LT_LLVM_LIBRARY})
