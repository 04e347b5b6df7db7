/* Conformance: building modules from SPIR-V and from native binaries. */
#include "support/memory.h"
#include "tests/driver/rig.h"

#include <pthread.h>

static Text native_binary(const char *ir) {
  Text spirv = rig_spirv(ir), binary = {0};
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  OK(ze.Module.pfnGetNativeBinary(module, &binary.length, NULL));
  binary.data = memory_allocate(binary.length);
  OK(ze.Module.pfnGetNativeBinary(module, &binary.length, (uint8_t *)binary.data));
  OK(ze.Module.pfnDestroy(module));
  text_free(&spirv);
  return binary;
}

CONFORMANCE_TEST(a_native_binary_runs_as_its_source_did) {
  Text binary = native_binary(rig_increment_ir);
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL));
  text_free(&binary);
  int32_t *counts = rig_shared(8);
  OK(RUN(rig_kernel_of(module), 2, counts));
  ck_assert(counts[0] == 1 && counts[1] == 1);
}

CONFORMANCE_TEST(a_damaged_or_short_native_binary_is_refused) {
  Text binary = native_binary(rig_increment_ir);
  ze_module_handle_t module;
  for (size_t at = 0; at < binary.length; at++) {
    binary.data[at] ^= 1;
    REFUSED(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL),
            INVALID_NATIVE_BINARY);
    binary.data[at] ^= 1;
  }
  while (--binary.length)
    REFUSED(rig_build(ZE_MODULE_FORMAT_NATIVE, &binary, NULL, &module, NULL),
            INVALID_NATIVE_BINARY);
  text_free(&binary);
}

CONFORMANCE_TEST(short_spirv_is_refused_with_a_log) {
  Text spirv = rig_spirv(rig_increment_ir);
  ze_module_handle_t module;
  while (--spirv.length) {
    Text log = {0};
    REFUSED(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, &log),
            MODULE_BUILD_FAILURE);
    ck_assert_uint_gt(log.length, 0);
    text_free(&log);
  }
  text_free(&spirv);
}

CONFORMANCE_TEST(what_a_device_cannot_build_is_named_in_the_log) {
  rig_expect_build_failure("declare spir_func void @system()"
                           "define spir_kernel void @k() { call void @system() ret void }",
                           "no function system");
  rig_expect_build_failure("define spir_kernel void @k(i1 %flag) { ret void }", "argument 0");
  rig_expect_build_failure("define spir_func void @f(i32^ %p) {"
                           "  call void @f(i32^ %p) store i32 1, i32^ %p ret void }"
                           "define spir_kernel void @k(i32^ %p) { call void @f(i32^ %p) ret void }",
                           "recursive");
  rig_expect_build_failure("define spir_kernel void @k() !reqd_work_group_size !0 { ret void }"
                           "!0 = !{i32 32, i32 32, i32 1}",
                           "1024 items");
  rig_expect_build_failure("@array = internal addrspace(3) global [100000000 x i8] undef\n"
                           "define spir_kernel void @k(i64 %i) {"
                           "  %p = getelementptr [100000000 x i8], [100000000 x i8] addrspace(3)*"
                           "       @array, i64 0, i64 %i"
                           "  store i8 1, i8 addrspace(3)* %p ret void }",
                           "local memory");
}

CONFORMANCE_TEST(a_module_holds_several_kernels_and_their_helpers) {
  Text spirv =
      rig_spirv("define spir_func i64 @id() noinline {"
                "  %i = call i64 @group(i32 0) ret i64 %i }"
                "define spir_kernel void @other(i64^ %p) { store i64 -1, i64^ %p ret void }"
                "define spir_kernel void @k(i64^ %p) {"
                "  %i = call i64 @id() %q = getelementptr i64, i64^ %p, i64 %i"
                "  store i64 %i, i64^ %q ret void }");
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  text_free(&spirv);
  const char *names[4];
  uint32_t count = COUNT_OF(names);
  OK(ze.Module.pfnGetKernelNames(module, &count, names));
  ck_assert_uint_eq(count, 2);
  ck_assert_str_eq(names[0], "other");
  ze_kernel_handle_t kernel;
  ze_kernel_desc_t missing = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "id"};
  REFUSED(ze.Kernel.pfnCreate(module, &missing, &kernel), INVALID_KERNEL_NAME);
  int64_t *ids = rig_shared(3 * sizeof *ids);
  OK(RUN(rig_kernel_of(module), 3, ids));
  ck_assert(ids[0] == 0 && ids[1] == 1 && ids[2] == 2);
}

CONFORMANCE_TEST(a_build_flag_puts_the_assembly_in_the_log) {
  Text spirv = rig_spirv(rig_increment_ir), log = {0};
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, CPU_EXTENSION_ASSEMBLY_FLAG, &module, &log));
  ck_assert_ptr_nonnull(strstr(text_string(&log), "lt_entry_0:"));
  OK(ze.Module.pfnDestroy(module));
  text_free(&spirv);
  text_free(&log);
}

static void *compare_builds(void *expected) {
  for (int i = 0; i < 5; i++) {
    Text binary = native_binary(rig_increment_ir);
    ck_assert_uint_eq(binary.length, ((Text *)expected)->length);
    ck_assert(memcmp(binary.data, ((Text *)expected)->data, binary.length) == 0);
    text_free(&binary);
  }
  return NULL;
}

CONFORMANCE_TEST(threads_that_compile_at_once_get_the_same_binary) {
  Text expected = native_binary(rig_increment_ir);
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    ck_assert_int_eq(pthread_create(&threads[i], NULL, compare_builds, &expected), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    pthread_join(threads[i], NULL);
  text_free(&expected);
}
