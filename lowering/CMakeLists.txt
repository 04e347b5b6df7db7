# Everything up to the loop IR is part of the library; llvm/ is the plug-in.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/lowering/llvm/")
add_library(lt_lowering STATIC ${sources})
target_link_libraries(lt_lowering PUBLIC lt_ir lt_support)
add_subdirectory(llvm)
