# The runtime behind the official loader: whichever libze_loader.so.1 the dynamic linker finds.
set(bundled BUNDLED_DRIVER="$<TARGET_FILE:ze_lazytensor>")

add_library(test_vendor_driver MODULE vendor/driver.c)
add_dependencies(test_vendor_driver ze_lazytensor)
target_compile_definitions(test_vendor_driver PRIVATE ${bundled})
target_link_libraries(test_vendor_driver PRIVATE -Wl,--no-as-needed $<TARGET_FILE:ze_lazytensor>)

option(LT_TEST_INTEL "Test with Intel's GPU driver, which must then be installed" ON)
# Under a sanitizer, it would be Intel's driver that was tested.
if(LT_SANITIZE OR NOT LT_TEST_INTEL)
  set_source_files_properties(intel.c PROPERTIES HEADER_FILE_ONLY ON)
endif()
lt_add_suite(loader lt_internal)
add_dependencies(test_loader test_vendor_driver)
target_compile_definitions(test_loader PRIVATE ${bundled} OUR_LLVM="${LT_LLVM_LIBRARY}"
                           VENDOR_DRIVER="$<TARGET_FILE:test_vendor_driver>")
