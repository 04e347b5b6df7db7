/* What loading the driver, and code into it, does to a process. */
#include "tests/driver/rig.h"

#include <stdio.h>

static int count_mappings(const char *words) {
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4200]; fgets(line, sizeof line, maps);)
    count += strstr(line, words) != NULL;
  fclose(maps);
  return count;
}

TEST(the_compiler_is_loaded_only_for_spirv_and_no_code_is_writable) {
  rig_open("cpu", false);
  Text junk = {0};
  ze_module_handle_t module;
  text_printf(&junk, "junk");
  REFUSED(rig_build(ZE_MODULE_FORMAT_NATIVE, &junk, NULL, &module, NULL), INVALID_NATIVE_BINARY);
  text_free(&junk);
  ck_assert_int_eq(count_mappings("libze_lazytensor_llvm"), 0);
  rig_kernel(rig_increment_ir);
  ck_assert_int_gt(count_mappings("libze_lazytensor_llvm"), 0);
  ck_assert_int_eq(count_mappings(" rwx"), 0);
}

TEST(destroying_a_module_unmaps_its_code) {
  static const char anonymous_code[] = "r-xp 00000000 00:00 0";
  rig_open("cpu", false);
  Text spirv = rig_spirv(rig_increment_ir);
  ze_module_handle_t module;
  int before = count_mappings(anonymous_code);
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  ck_assert_int_eq(count_mappings(anonymous_code), before + 1);
  OK(ze.Module.pfnDestroy(module));
  ck_assert_int_eq(count_mappings(anonymous_code), before);
  text_free(&spirv);
}

TEST(a_native_binary_of_another_device_is_refused) {
  rig_open("cpu", false);
  Text spirv = rig_spirv(rig_increment_ir);
  char bytes[4096];
  Text binary = {bytes, sizeof bytes};
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  OK(ze.Module.pfnGetNativeBinary(module, &binary.length, (uint8_t *)bytes));
  OK(ze.Module.pfnDestroy(module));
  rig.device = rig_find_device("strict", 0);
  REFUSED(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL), INVALID_NATIVE_BINARY);
  ERROR_MENTIONS("another device");
  text_free(&spirv);
}

TEST(with_only_a_cpu_the_driver_declines_a_request_for_gpus) {
  rig_load(false);
  REFUSED(ze.Global.pfnInit(ZE_INIT_FLAG_GPU_ONLY), UNINITIALIZED);
  ck_assert_int_eq(ze.Global.pfnInit(0), ZE_RESULT_SUCCESS);
}

TEST(the_loader_validates_the_conformance_tests) {
  rig_open("cpu", true);
  REFUSED(ze.Device.pfnGetProperties(rig.device, NULL), INVALID_NULL_POINTER);
}
