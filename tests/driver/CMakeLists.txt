lt_add_suite(driver lt_translator)
add_dependencies(test_driver ze_lazytensor)
lt_split_forking_tests(driver)

# In a folder of its own, where nothing finds it by accident.
add_library(cuda_stand_in SHARED stand_in/stand_in.c)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand_in)
add_dependencies(test_driver cuda_stand_in)
