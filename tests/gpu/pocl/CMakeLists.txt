pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET OpenCL)
lt_add_suite(pocl lt_lowering PkgConfig::OPENCL)
target_sources(test_pocl PRIVATE ../machine.c ../problems.c)
set_tests_properties(pocl PROPERTIES ENVIRONMENT POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
