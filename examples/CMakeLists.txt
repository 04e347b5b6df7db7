# The examples written in C. Each is also a test.
foreach(example first train)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE lazytensor m)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()

# It needs a model, so the Python tests run it.
add_executable(llama llama.c)
target_link_libraries(llama PRIVATE lazytensor m)

# It needs saved programs, which export_models.py makes.
add_executable(serve serve.c)
target_link_libraries(serve PRIVATE lazytensor m Threads::Threads)
