lt_add_suite(gpu lt_lowering)

# Under a sanitizer, it would be PoCL that was tested.
if(NOT LT_SANITIZE)
  add_subdirectory(pocl)
endif()
