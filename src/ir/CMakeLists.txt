# The descriptions of dtypes, primitives and layouts, which lowering/ shares with the library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lt_ir STATIC ${sources})
target_link_libraries(lt_ir PUBLIC lt_support)
