lt_add_suite(trust lt_internal)
add_dependencies(test_trust lazytensor)
