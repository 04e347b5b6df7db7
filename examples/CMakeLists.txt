# The examples written in C. Each is also a test.
foreach(example first train)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE lazytensor m)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
