lt_add_suite(runtime lt_internal)
lt_split_forking_tests(runtime)
