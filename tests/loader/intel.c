/* Intel's own driver, in its mode without hardware: it checks each call and builds each module, but
 * computes nothing. Its compiler brings another LLVM into the process, beside ours. */
#include "executor/plan_cache.h"
#include "tests/loader/workloads.h"
#include "tests/runtime/fixture.h"

#include <dlfcn.h>

static lt_device *simulated_tiger_lake(void) {
  unsetenv("ZE_ENABLE_ALT_DRIVERS");
  unsetenv("LT_DEVICE");
  setenv("NEOReadDebugKeys", "1", 1);
  setenv("SetCommandStreamReceiver", "1", 1);
  setenv("UseAubStream", "0", 1);
  setenv("ProductFamilyOverride", "tgllp", 1);
  setenv("LT_CACHE_DIR", scratch_path("cache"), 1);
  ck_assert_int_eq(chdir(scratch_path("")), 0); /* it writes a log of commands here */
  lt_device *device = device_named(NULL);
  ck_assert_msg(device->properties.vendorId == 0x8086 && !device_is_host(device),
                "this test needs Intel's driver (intel-opencl-icd):\n%s",
                report_of(LT_REPORT_DEVICES));
  return device;
}

TEST(intels_driver_accepts_an_mlp_step_and_its_own_binaries) {
  lt_device *device = simulated_tiger_lake();
  assert_ok(run_two_kernels(device_named("cpu")));
  lt_counters_clear();
  assert_ok(workload_mlp_step(device));
  ck_assert_ptr_nonnull(dlopen(OUR_LLVM, RTLD_NOW | RTLD_NOLOAD));
  int64_t compiles = lt_counter_value("KernelCompiles");
  ck_assert_int_gt(compiles, 0);

  compiled_clear();
  kernels_clear();
  assert_ok(workload_mlp_step(device));
  ck_assert_int_eq(lt_counter_value("PersistentCacheHit"), compiles);
}

TEST(intels_driver_accepts_a_gpt2_layer) {
  assert_ok(workload_gpt2_layer(simulated_tiger_lake(), 768));
  ck_assert_int_gt(lt_counter_value("KernelLaunches"), 10);
}

TEST(intels_driver_accepts_a_checked_index_and_a_buffer_of_over_4_gb) {
  lt_device *device = simulated_tiger_lake();
  int64_t index = 0;
  lt_scope_begin();
  lt_tensor *x = lt_from_host(&index, LT_INT64, (int64_t[]){1}, 1, device);
  lt_status status = lt_to_host(lt_take(x, x, 0), &index, sizeof index);
  lt_scope_end();
  /* As nothing is computed, the flag that tells of a bad index holds anything. */
  ck_assert_msg(status == LT_OK || status == LT_ERROR_INDEX, "%s", lt_last_error());

  Buffer *large = buffer_allocate(device, (INT64_C(1) << 32) + 1);
  ck_assert_msg(large, "%s", lt_last_error());
  buffer_release(large);
}
