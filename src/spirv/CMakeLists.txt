# The shim over the SPIR-V translator. Only plug-ins and tests link it.
find_path(LT_SPIRV_HEADERS_INCLUDE spirv/unified1/spirv.h REQUIRED)
find_path(LT_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
find_library(LT_SPIRV_TOOLS_LIBRARY SPIRV-Tools REQUIRED)

add_library(lt_translator STATIC checks.c llvm_versions.c translator.cpp)
target_include_directories(lt_translator SYSTEM PUBLIC ${LT_SPIRV_TOOLS_INCLUDE}
                           PRIVATE ${LT_SPIRV_HEADERS_INCLUDE})
target_link_libraries(lt_translator PUBLIC lt_llvm lt_support ${LT_SPIRV_TOOLS_LIBRARY})
target_link_options(lt_translator INTERFACE -Wl,--exclude-libs,ALL)

# What lets a plug-in compile while the process exits.
add_library(lt_lasting_statics OBJECT lasting_statics.c)
target_link_options(lt_lasting_statics INTERFACE -Wl,-z,initfirst)
