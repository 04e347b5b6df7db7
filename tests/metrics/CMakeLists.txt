lt_add_suite(metrics lt_internal)
