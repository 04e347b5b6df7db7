# A program built by plain flags cannot load a sanitized library.
if(NOT LT_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/moved_prefix.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install PROPERTIES ENVIRONMENT PKG_CONFIG=${PKG_CONFIG_EXECUTABLE})
  add_test(NAME workspace COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/workspace.sh)
endif()
add_test(NAME command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command.sh $<TARGET_FILE:lt_command>)
