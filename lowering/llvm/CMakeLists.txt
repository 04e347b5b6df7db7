# The plug-in that turns loop IR into LLVM IR, and that into SPIR-V.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lazytensor_llvm MODULE ${sources})
target_link_libraries(lazytensor_llvm PRIVATE lt_translator lt_lasting_statics)
target_link_options(lazytensor_llvm PRIVATE ${LT_NO_UNDEFINED} -Wl,-z,nodelete)
# Whatever links the lowering opens the plug-in at run time.
add_dependencies(lt_lowering lazytensor_llvm)
