lt_add_suite(trust lt_internal)
add_dependencies(test_trust lazytensor)
string(COMPARE NOTEQUAL "${LT_SANITIZE}" "" is_sanitized)
target_compile_definitions(test_trust PRIVATE IS_SANITIZED=${is_sanitized})
