lt_add_suite(graph lt_internal)
