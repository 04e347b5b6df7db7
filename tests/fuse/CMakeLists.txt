lt_add_suite(fuse lt_lowering)
