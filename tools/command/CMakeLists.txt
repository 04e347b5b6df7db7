# The lazytensor command. It uses the public API alone.
add_executable(lt_command main.c programs.c self_test.c)
target_link_libraries(lt_command PRIVATE lazytensor m)
set_target_properties(lt_command PROPERTIES OUTPUT_NAME lazytensor)
