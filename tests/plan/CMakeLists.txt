lt_add_suite(plan lt_lowering)
