lt_add_suite(metrics lt_internal)
lt_split_forking_tests(metrics)
