/* Conformance: arguments, the grid, and each kind of memory, as a kernel sees them. */
#include "tests/driver/rig.h"

static uint32_t max_group_size(void) {
  ze_device_compute_properties_t limits = {ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  OK(ze.Device.pfnGetComputeProperties(rig.device, &limits));
  return limits.maxTotalGroupSize;
}

CONFORMANCE_TEST(arguments_of_every_size_arrive) {
  ze_kernel_handle_t kernel = rig_kernel(
      "define spir_kernel void @k(i8 %a, i64 %b, i16 %c, <4 x i32> %v, i32 %d, i64^ %p) {"
      "  %e = extractelement <4 x i32> %v, i32 3"
      "  %wa = zext i8 %a to i64 %wc = zext i16 %c to i64"
      "  %de = add i32 %d, %e %wde = zext i32 %de to i64"
      "  %s1 = add i64 %wa, %b %s2 = add i64 %s1, %wc %s3 = add i64 %s2, %wde"
      "  store i64 %s3, i64^ %p ret void }");
  int8_t a = 1;
  int64_t b = INT64_C(1) << 40, *sums = rig_shared(16), *inside = sums + 1;
  int16_t c = 300;
  int32_t v[4] = {9, 9, 9, 70000}, d = 0;
  SET_ARGUMENT(kernel, 0, a);
  SET_ARGUMENT(kernel, 1, b);
  SET_ARGUMENT(kernel, 2, c);
  SET_ARGUMENT(kernel, 3, v);
  SET_ARGUMENT(kernel, 4, d);
  d = 20;
  SET_ARGUMENT(kernel, 4, d);
  SET_ARGUMENT(kernel, 5, inside);
  rig_launch(rig.list, kernel, 1);
  OK(rig_finish());
  ck_assert_int_eq(sums[0], 0);
  ck_assert_int_eq(sums[1], b + 70321);
}

CONFORMANCE_TEST(wrong_arguments_and_group_sizes_are_refused) {
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  ze_group_count_t one = {1, 1, 1};
  void *pointer = rig_shared(4);
  REFUSED(ze.Kernel.pfnSetArgumentValue(kernel, 1, 8, &pointer), INVALID_KERNEL_ARGUMENT_INDEX);
  REFUSED(ze.Kernel.pfnSetArgumentValue(kernel, 0, 4, &pointer), INVALID_KERNEL_ARGUMENT_SIZE);
  REFUSED(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &one, NULL, 0, NULL),
          INVALID_ARGUMENT);
  REFUSED(ze.Kernel.pfnSetGroupSize(kernel, 0, 1, 1), INVALID_GROUP_SIZE_DIMENSION);
  REFUSED(ze.Kernel.pfnSetGroupSize(kernel, max_group_size(), 2, 1), INVALID_GROUP_SIZE_DIMENSION);
}

CONFORMANCE_TEST(arguments_up_to_the_limit_arrive_and_more_are_refused) {
  ze_device_module_properties_t limits = {ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
  OK(ze.Device.pfnGetModuleProperties(rig.device, &limits));
  int64_t last = limits.maxArgumentsSize / 8 - 1, *result = rig_shared(8);
  Text fitting = {0}, too_long = {0};
  text_printf(&fitting, "define spir_kernel void @k(i64^ %%p");
  for (int64_t i = 1; i <= last; i++)
    text_printf(&fitting, ", i64 %%a%ld", i);
  text_printf(&too_long, "%s, i8 %%more) { ret void }", fitting.data);
  text_printf(&fitting, ") { store i64 %%a%ld, i64^ %%p ret void }", last);
  rig_expect_build_failure(too_long.data, "bytes of arguments");
  ze_kernel_handle_t kernel = rig_kernel(fitting.data);
  for (int64_t i = 1; i <= last; i++)
    SET_ARGUMENT(kernel, i, i);
  OK(RUN(kernel, 1, result));
  ck_assert_int_eq(*result, last);
  text_free(&fitting);
  text_free(&too_long);
}

CONFORMANCE_TEST(every_group_of_a_grid_runs_once) {
  static const ze_group_count_t grids[] = {{1, 1, 1}, {5, 7, 3}, {1, 1, 9}, {300, 1, 2}, {4, 0, 2}};
  ze_kernel_handle_t kernel =
      rig_kernel("define spir_kernel void @k(i32^ %counts) {"
                 "  %x = call i64 @group(i32 0) %y = call i64 @group(i32 1)"
                 "  %z = call i64 @group(i32 2)"
                 "  %nx = call i64 @groups(i32 0) %ny = call i64 @groups(i32 1)"
                 "  %a = mul i64 %z, %ny %b = add i64 %a, %y %c = mul i64 %b, %nx"
                 "  %i = add i64 %c, %x %p = getelementptr i32, i32^ %counts, i64 %i"
                 "  %old = atomicrmw add i32^ %p, i32 1 monotonic ret void }");
  for (const ze_group_count_t *grid = grids; grid < grids + COUNT_OF(grids); grid++) {
    size_t total = (size_t)grid->groupCountX * grid->groupCountY * grid->groupCountZ;
    int32_t *counts = rig_shared(4 * (total + 1));
    SET_ARGUMENT(kernel, 0, counts);
    OK(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, grid, NULL, 0, NULL));
    OK(rig_finish());
    for (size_t i = 0; i <= total; i++)
      ck_assert_int_eq(counts[i], i < total);
  }
}

CONFORMANCE_TEST(atomics_count_every_item) {
  enum { GROUPS = 200 };
  ze_kernel_handle_t kernel =
      rig_kernel("define spir_kernel void @k(i32^ %sum, i32^ %most, i32^ %swapped) {"
                 "  %i = call i64 @global(i32 0) %id = trunc i64 %i to i32"
                 "  %a = atomicrmw add i32^ %sum, i32 2 monotonic"
                 "  %b = atomicrmw max i32^ %most, i32 %id monotonic"
                 "  %c = cmpxchg i32^ %swapped, i32 0, i32 5 monotonic monotonic ret void }");
  int32_t *results = rig_shared(12);
  OK(ze.Kernel.pfnSetGroupSize(kernel, max_group_size(), 1, 1));
  OK(RUN(kernel, GROUPS, &results[0], &results[1], &results[2]));
  ck_assert_int_eq(results[0], 2 * GROUPS * max_group_size());
  ck_assert_int_eq(results[1], GROUPS * max_group_size() - 1);
  ck_assert_int_eq(results[2], 5);
}

/* Each round, an item takes its neighbour's value through two local arrays, and adds one. */
CONFORMANCE_TEST(items_trade_values_through_local_memory) {
  enum { GROUPS = 3, ROUNDS = 5 };
  ze_kernel_handle_t kernel = rig_kernel(
      "@own = internal addrspace(3) global [512 x i64] undef\n"
      "define spir_kernel void @k(i64^ %out, i64 addrspace(3)* %given, i64 %size) { start:"
      "  %i = call i64 @item(i32 0) %g = call i64 @global(i32 0)"
      "  %i1 = add i64 %i, 1 %j = urem i64 %i1, %size"
      "  %first = getelementptr [512 x i64], [512 x i64] addrspace(3)* @own, i64 0, i64 0"
      "  %mine = getelementptr i64, i64 addrspace(3)* %first, i64 %i"
      "  %theirs = getelementptr i64, i64 addrspace(3)* %first, i64 %j"
      "  %kept = getelementptr i64, i64 addrspace(3)* %given, i64 %i br label %loop "
      "loop: %round = phi i64 [0, %start], [%next, %loop] %v = phi i64 [%g, %start], [%w, %loop]"
      "  store i64 %v, i64 addrspace(3)* %mine call void @barrier()"
      "  %t = load i64, i64 addrspace(3)* %theirs store i64 %t, i64 addrspace(3)* %kept"
      "  call void @barrier() %u = load i64, i64 addrspace(3)* %kept %w = add i64 %u, 1"
      "  %next = add i64 %round, 1 %more = icmp ult i64 %next, 5"
      "  br i1 %more, label %loop, label %done "
      "done: %p = getelementptr i64, i64^ %out, i64 %g store i64 %w, i64^ %p ret void }");
  int64_t size = max_group_size(), *out = rig_shared(GROUPS * size * sizeof *out);
  OK(ze.Kernel.pfnSetGroupSize(kernel, size, 1, 1));
  OK(ze.Kernel.pfnSetArgumentValue(kernel, 1, size * sizeof *out, NULL));
  SET_ARGUMENT(kernel, 2, size);
  OK(RUN(kernel, GROUPS, out));
  for (int64_t i = 0; i < GROUPS * size; i++)
    ck_assert_int_eq(out[i], i - i % size + (i + ROUNDS) % size + ROUNDS);
}

CONFORMANCE_TEST(a_kernel_reads_its_constants_and_private_arrays) {
  ze_kernel_handle_t kernel =
      rig_kernel("@primes = internal addrspace(2) constant [3 x i32] [i32 2, i32 3, i32 5]\n"
                 "define spir_kernel void @k(i32^ %out) {"
                 "  %array = alloca [300 x i32] %i = call i64 @group(i32 0)"
                 "  %c = getelementptr [3 x i32], [3 x i32] addrspace(2)* @primes, i64 0, i64 %i"
                 "  %slot = getelementptr [300 x i32], [300 x i32]* %array, i64 0, i64 %i"
                 "  %v = load i32, i32 addrspace(2)* %c store volatile i32 %v, i32* %slot"
                 "  %w = load volatile i32, i32* %slot"
                 "  %p = getelementptr i32, i32^ %out, i64 %i store i32 %w, i32^ %p ret void }");
  int32_t *out = rig_shared(12);
  OK(RUN(kernel, 3, out));
  ck_assert(out[0] == 2 && out[1] == 3 && out[2] == 5);
}

CONFORMANCE_TEST(a_multiply_and_an_add_are_not_fused) {
  ze_kernel_handle_t kernel =
      rig_kernel("define spir_kernel void @k(float^ %p) {"
                 "  %x = load float, float^ %p %square = fmul float %x, %x"
                 "  %y = fadd float %square, -1.0 store float %y, float^ %p ret void }");
  float *x = rig_shared(4);
  *x = 1 + 0x1p-13F; /* its square is 1 + 2^-12 + 2^-26, and rounding drops the last term */
  OK(RUN(kernel, 1, x));
  ck_assert_float_eq(*x, 0x1p-12F);
}
