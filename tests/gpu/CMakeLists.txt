lt_add_suite(gpu lt_lowering lt_translator)
target_sources(test_gpu PRIVATE ../driver/rig.c ../driver/rig_kernels.c)
add_dependencies(test_gpu ze_lazytensor)

# Under a sanitizer, it would be PoCL that was tested.
if(NOT LT_SANITIZE)
  add_subdirectory(pocl)
endif()
