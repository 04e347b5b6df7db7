lt_add_suite(api lt_internal)
