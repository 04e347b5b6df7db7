lt_add_suite(files lt_internal)
target_link_options(test_files PRIVATE -Wl,--wrap=access,--wrap=fsync)
