# One libFuzzer program for each C file here. Only the fuzz preset links them, and tests each with a
# short, seeded run; the other presets just compile them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT LT_SANITIZE MATCHES fuzzer)
  add_library(fuzz_targets OBJECT ${sources})
  return()
endif()

add_custom_target(fuzzers)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE lt_internal)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=4000 -len_control=0 -max_len=128)
  # A vendor's driver may not load under a sanitizer.
  set_tests_properties(fuzz_${name} PROPERTIES ENVIRONMENT LT_DEVICE=cpu)
endforeach()
target_sources(fuzz_api PRIVATE ../ops/calls.c ../ops/samples.c)
target_link_libraries(fuzz_native_binary PRIVATE lt_driver_loader)
