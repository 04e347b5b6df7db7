lt_add_suite(ops lt_internal m)
