lt_add_suite(runtime lt_internal)
lt_split_forking_tests(runtime)
target_link_options(test_runtime PRIVATE -Wl,--wrap=fopen,--wrap=pthread_create)
