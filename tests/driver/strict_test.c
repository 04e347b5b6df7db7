/* The strict device catches what a GPU would punish. Each fault has a correct twin that passes. */
#include "tests/driver/rig.h"

#include <math.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static void open_strict(void) {
  rig_open("strict", false);
}

TEST(strict_devices_are_hidden_until_asked_for) {
  rig_open("cpu", false);
  uint32_t count = 0;
  OK(ze.Device.pfnGet(rig.driver, &count, NULL));
  uint32_t before = count;
  ck_assert_ptr_ne(rig_find_device("strict", 0), rig_find_device("strict", 1));
  count = 0;
  OK(ze.Device.pfnGet(rig.driver, &count, NULL));
  ck_assert_uint_eq(count, before + 2);
}

TEST_EACH(a_missing_barrier_in_a_list_gives_a_wrong_result, 2) {
  open_strict();
  bool has_barrier = _i;
  int32_t *on_device = rig_device_memory(4), sent = 41, received = 0;
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  SET_ARGUMENT(kernel, 0, on_device);
  rig_copy(rig.list, on_device, &sent, sizeof sent);
  rig_barrier(rig.list);
  rig_launch(rig.list, kernel, 1);
  if (has_barrier) rig_barrier(rig.list);
  rig_copy(rig.list, &received, on_device, sizeof received);
  ck_assert_int_eq(received, 0);
  OK(rig_finish());
  ck_assert_int_eq(received, has_barrier ? 42 : 41);
}

TEST(a_barrier_with_events_waits_only_for_those) {
  open_strict();
  int32_t one = 1, awaited = 0, other = 0;
  ze_event_handle_t copied = rig_event(), passed = rig_event();
  rig_copy(rig.list, &other, &one, 4);
  OK(ze.CommandList.pfnAppendMemoryCopy(rig.list, &awaited, &one, 4, copied, 0, NULL));
  OK(ze.CommandList.pfnAppendBarrier(rig.list, passed, 1, &copied));
  OK(ze.Event.pfnHostSynchronize(passed, UINT64_MAX));
  ck_assert(awaited == 1 && other == 0);
  OK(rig_finish());
  ck_assert_int_eq(other, 1);
}

/* Each of two items writes its own slot, and then reads the other's. */
static ze_kernel_handle_t swapping_kernel(const char *between) {
  char ir[1024];
  snprintf(ir, sizeof ir,
           "define spir_kernel void @k(i64^ %%out, i64 addrspace(3)* %%slots) { start:"
           "  %%i = call i64 @item(i32 0) %%j = xor i64 %%i, 1 %%odd = trunc i64 %%i to i1"
           "  %%mine = getelementptr i64, i64 addrspace(3)* %%slots, i64 %%i"
           "  %%theirs = getelementptr i64, i64 addrspace(3)* %%slots, i64 %%j"
           "  store i64 %%i, i64 addrspace(3)* %%mine %s"
           "  %%v = load i64, i64 addrspace(3)* %%theirs"
           "  %%p = getelementptr i64, i64^ %%out, i64 %%i store i64 %%v, i64^ %%p ret void }",
           between);
  ze_kernel_handle_t kernel = rig_kernel(ir);
  OK(ze.Kernel.pfnSetGroupSize(kernel, 2, 1, 1));
  OK(ze.Kernel.pfnSetArgumentValue(kernel, 1, 16, NULL));
  return kernel;
}

TEST(a_missing_or_divergent_barrier_in_a_kernel_is_reported) {
  open_strict();
  int64_t *out = rig_shared(16);
  REFUSED(RUN(swapping_kernel(""), 1, out), UNKNOWN);
  ERROR_MENTIONS("no barrier between");
  REFUSED(RUN(swapping_kernel("br i1 %odd, label %wait, label %on "
                              "wait: call void @barrier() br label %done "
                              "on: ret void done:"),
              1, out),
          UNKNOWN);
  ERROR_MENTIONS("same barrier");
  OK(RUN(swapping_kernel("call void @barrier()"), 1, out));
  ck_assert(out[0] == 1 && out[1] == 0);
}

TEST(local_memory_has_guarded_ends_and_a_limit) {
  open_strict();
  ze_kernel_handle_t kernel = swapping_kernel("call void @barrier()");
  OK(ze.Kernel.pfnSetArgumentValue(kernel, 1, 15, NULL));
  REFUSED(RUN(kernel, 1, rig_shared(16)), UNKNOWN);
  ERROR_MENTIONS("offset 8 of 15 bytes of local memory");
  OK(ze.Kernel.pfnSetArgumentValue(kernel, 1, (64 << 10) + 1, NULL));
  ze_group_count_t one = {1, 1, 1};
  REFUSED(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &one, NULL, 0, NULL),
          OUT_OF_DEVICE_MEMORY);
}

TEST(a_stray_access_is_an_error_that_is_reported_once) {
  open_strict();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  char *buffer = rig_device_memory(40);
  REFUSED(RUN(kernel, 11, buffer), UNKNOWN);
  ERROR_MENTIONS("kernel k: item 0 of group (10, 0, 0) reads 4 bytes out of bounds, at offset 40 "
                 "of the 40-byte buffer of argument 0");
  REFUSED(RUN(kernel, 1, buffer + 2), UNKNOWN);
  ERROR_MENTIONS("not aligned");
  REFUSED(RUN(kernel, 1, NULL), UNKNOWN);
  OK(RUN(kernel, 10, buffer));
  char host[41] = "";
  REFUSED(ze.CommandList.pfnAppendMemoryCopy(rig.list, buffer, host, 41, NULL, 0, NULL),
          INVALID_ARGUMENT);
  REFUSED(ze.CommandList.pfnAppendMemoryCopy(rig.list, buffer, buffer + 1, 2, NULL, 0, NULL),
          OVERLAPPING_REGIONS);
}

TEST(groups_do_not_run_in_order) {
  open_strict();
  ze_kernel_handle_t kernel = rig_kernel("define spir_kernel void @k(i64^ %last) {"
                                         "  %i = call i64 @group(i32 0)"
                                         "  store i64 %i, i64^ %last ret void }");
  int64_t *last = rig_shared(8);
  OK(RUN(kernel, 8, last));
  ck_assert_int_ne(*last, 7);
}

TEST(device_memory_is_poisoned_and_out_of_the_hosts_reach) {
  open_strict();
  float value = 0, *on_device = rig_device_memory(sizeof value);
  struct iovec to = {&value, sizeof value}, shared = {rig_shared(4), 4}, device = {on_device, 4};
  ck_assert_int_eq(process_vm_readv(getpid(), &to, 1, &shared, 1, 0), 4);
  ck_assert_int_eq(process_vm_readv(getpid(), &to, 1, &device, 1, 0), -1);
  rig_copy(rig.list, &value, on_device, sizeof value);
  OK(rig_finish());
  ck_assert(isnan(value));
}

static void *allocate_on(ze_device_handle_t device, size_t bytes, const void *extension) {
  ze_device_mem_alloc_desc_t description = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, extension};
  void *address = NULL;
  ze.Mem.pfnAllocDevice(rig.context, &description, bytes, 0, device, &address);
  return address;
}

static ze_result_t append_increment(ze_kernel_handle_t kernel, void *pointer) {
  SET_ARGUMENT(kernel, 0, pointer);
  return ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &(ze_group_count_t){1, 1, 1}, NULL,
                                              0, NULL);
}

TEST(a_kernel_takes_only_the_live_memory_of_its_own_device) {
  open_strict();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  int32_t on_stack = 0;
  REFUSED(append_increment(kernel, &on_stack), INVALID_ARGUMENT);
  void *foreign = allocate_on(rig_find_device("strict", 1), 4, NULL);
  REFUSED(append_increment(kernel, foreign), INVALID_ARGUMENT);
  REFUSED(ze.CommandList.pfnAppendMemoryCopy(rig.list, &on_stack, foreign, 4, NULL, 0, NULL),
          INVALID_ARGUMENT);
  void *own = allocate_on(rig.device, 4, NULL);
  OK(append_increment(kernel, own));
  OK(ze.Mem.pfnFree(rig.context, own));
  REFUSED(rig_finish(), UNKNOWN);
  ERROR_MENTIONS("not in a live allocation");
}

TEST(over_4_gb_needs_the_descriptor_and_the_build_flag) {
  open_strict();
  size_t bytes = (UINT64_C(4) << 30) + 4;
  ze_relaxed_allocation_limits_exp_desc_t relaxed = {
      ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
      .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
  ck_assert_ptr_null(allocate_on(rig.device, bytes, NULL));
  char *large = allocate_on(rig.device, bytes, &relaxed);
  ck_assert_ptr_nonnull(large);
  REFUSED(append_increment(rig_kernel(rig_increment_ir), large), INVALID_ARGUMENT);
  OK(RUN(rig_kernel_with_flags(rig_increment_ir, "-ze-opt-greater-than-4GB-buffer-required"), 1,
         large + bytes - 4));
}

TEST(doubles_need_the_fp64_variant_and_the_cpu_extension_is_absent) {
  static const char halve[] = "define spir_kernel void @k(double^ %p) {"
                              "  %x = load double, double^ %p %y = fmul double %x, 0.5"
                              "  store double %y, double^ %p ret void }";
  open_strict();
  rig_expect_build_failure(halve, "no fp64");
  rig_expect_build_failure("declare spir_func void @lt_cpu_prefetch_p1(i8^)"
                           "define spir_kernel void @k(i8^ %p) {"
                           "  call void @lt_cpu_prefetch_p1(i8^ %p) ret void }",
                           "no function lt_cpu_prefetch");
  rig.device = rig_find_device("strict-fp64", 0);
  rig.list = rig_immediate_list();
  double *x = rig_shared(8);
  *x = 3;
  OK(RUN(rig_kernel(halve), 1, x));
  ck_assert_double_eq(*x, 1.5);
}

TEST(division_is_approximate_without_the_flag_and_never_traps) {
  static const char divide[] = "define spir_kernel void @k(float^ %p, i32^ %q) {"
                               "  %x = load float, float^ %p %y = fdiv float %x, %x"
                               "  store float %y, float^ %p"
                               "  %n = load i32, i32^ %q %m = sdiv i32 7, %n"
                               "  store i32 %m, i32^ %q ret void }";
  open_strict();
  float *x = rig_shared(8);
  x[0] = x[1] = 41; /* 41 * (1 / 41.0f) is just under 1 */
  OK(RUN(rig_kernel(divide), 1, &x[0], rig_shared(4)));
  OK(RUN(rig_kernel_with_flags(divide, "-ze-fp32-correctly-rounded-divide-sqrt"), 1, &x[1],
         rig_shared(4)));
  ck_assert(x[0] < 1 && x[1] == 1);
}

TEST(the_host_cannot_wait_on_an_event_without_host_scope) {
  open_strict();
  ze_event_handle_t event;
  OK(ze.Event.pfnCreate(rig.events, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, .index = 9},
                        &event));
  OK(ze.CommandList.pfnAppendBarrier(rig.list, event, 0, NULL));
  REFUSED(ze.Event.pfnHostSynchronize(event, UINT64_MAX), INVALID_SYNCHRONIZATION_OBJECT);
  OK(rig_finish());
  OK(ze.Event.pfnDestroy(event));
}

TEST(a_lost_device_ends_its_context_and_a_new_context_works) {
  open_strict();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  int32_t *count = rig_shared(4);
  OK(((CpuExtensionLoseDevice)rig_extension(CPU_EXTENSION_LOSE_DEVICE))(rig.device, 2));
  OK(RUN(kernel, 1, count));
  REFUSED(RUN(kernel, 1, count), DEVICE_LOST);
  ck_assert_int_eq(*count, 1);
  REFUSED(ze.Context.pfnGetStatus(rig.context), DEVICE_LOST);
  REFUSED(append_increment(kernel, count), DEVICE_LOST);
  ck_assert_ptr_null(allocate_on(rig.device, 4, NULL));

  ze_context_handle_t fresh;
  ze_command_list_handle_t list;
  ze_command_queue_desc_t synchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  OK(ze.Context.pfnCreate(rig.driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                          &fresh));
  OK(ze.CommandList.pfnCreateImmediate(fresh, rig.device, &synchronous, &list));
  int32_t from = 3, to = 0;
  rig_copy(list, &to, &from, sizeof to);
  ck_assert_int_eq(to, 3);
  OK(ze.CommandList.pfnDestroy(list));
  OK(ze.Context.pfnDestroy(fresh));
}
