lt_add_suite(rewrite lt_lowering)
