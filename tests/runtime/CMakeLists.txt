lt_add_suite(runtime lt_internal)
# The children of its forks start threads.
set_tests_properties(runtime PROPERTIES ENVIRONMENT_MODIFICATION
                     TSAN_OPTIONS=path_list_append:die_after_fork=0)
