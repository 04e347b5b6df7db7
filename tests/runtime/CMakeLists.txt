lt_add_suite(runtime lt_internal)
