lt_add_suite(executor lt_internal)
