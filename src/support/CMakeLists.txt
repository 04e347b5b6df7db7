file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lt_support STATIC ${sources})
target_link_libraries(lt_support PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
