lt_add_suite(cache lt_cache)
lt_split_forking_tests(cache)
# The tests stand between the store and the disk, to fill it or to die in the middle of a write.
target_link_options(test_cache PRIVATE LINKER:--wrap=write)
