lt_add_suite(emitter lt_lowering lt_translator)
target_sources(test_emitter PRIVATE ../driver/rig.c ../driver/rig_kernels.c)
add_dependencies(test_emitter ze_lazytensor)
