# Hashing, the memory caches and the disk store.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lt_cache STATIC ${sources})
target_link_libraries(lt_cache PUBLIC lt_support)
