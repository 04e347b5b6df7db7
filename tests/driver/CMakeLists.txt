lt_add_suite(driver lt_translator)
add_dependencies(test_driver ze_lazytensor)
# One test starts workers in the child of a fork.
set_tests_properties(driver PROPERTIES ENVIRONMENT_MODIFICATION
                     TSAN_OPTIONS=path_list_append:die_after_fork=0)
