/* Which device is the default, whatever the loader and its drivers do. */
#include "tests/runtime/fixture.h"

#include <dlfcn.h>

static void offer_drivers(const char *paths) {
  unsetenv("LT_DEVICE");
  setenv("ZE_ENABLE_ALT_DRIVERS", paths, 1);
}

TEST(a_vendors_gpu_is_the_default_and_the_bundled_cpu_stands_beside_it) {
  offer_drivers(VENDOR_DRIVER);
  ck_assert_str_eq(lt_device_name(device_named(NULL)), "gpu:0");
  assert_ok(run_two_kernels(device_named(NULL)));
  assert_ok(run_two_kernels(device_named("gpu:1")));
  assert_ok(run_two_kernels(device_named("cpu")));
  const char *report = report_of(LT_REPORT_DEVICES);
  assert_contains(report, "through the loader");
  assert_contains(report, "opened directly");
  assert_contains(report, ": it is not a GPU\n");
}

TEST(lt_device_overrides_a_vendors_gpu) {
  offer_drivers(VENDOR_DRIVER);
  setenv("LT_DEVICE", "cpu", 1);
  ck_assert_str_eq(lt_device_name(device_named(NULL)), "cpu");
}

static ze_result_t refuse_context(ze_driver_handle_t driver, const ze_context_desc_t *description,
                                  uint32_t count, ze_device_handle_t *devices,
                                  ze_context_handle_t *context) {
  (void)driver, (void)description, (void)count, (void)devices, (void)context;
  return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
}

TEST(a_gpu_that_cannot_be_opened_is_passed_over) {
  offer_drivers(VENDOR_DRIVER);
  device_named("cpu");
  ((LevelZero *)device_at(0)->driver->api)->ContextCreateEx = refuse_context;
  ck_assert_str_eq(lt_device_name(device_named(NULL)), "cpu");
  assert_contains(report_of(LT_REPORT_DEVICES), "zeContextCreateEx failed: permission denied");
}

TEST(the_bundled_driver_is_listed_once_when_the_loader_offers_it) {
  offer_drivers(BUNDLED_DRIVER);
  assert_ok(run_two_kernels(device_named(NULL)));
  assert_contains(report_of(LT_REPORT_DEVICES), "through the loader");
  ck_assert_ptr_null(lt_device_at(1));
}

/* Only a new loader has the function. With an old one, the driver is asked directly. */
TEST(a_host_that_calls_init_drivers_finds_the_bundled_driver_and_shares_it) {
  offer_drivers(BUNDLED_DRIVER);
  InitDriversTable table = {
      .init_drivers = (InitDrivers)dlsym(dlopen("libze_loader.so.1", RTLD_NOW), "zeInitDrivers")};
  bool is_new = table.init_drivers;
  ck_assert(is_new || !getenv("LT_TEST_NEW_LOADER"));
  void *get = dlsym(dlopen(BUNDLED_DRIVER, RTLD_NOW), "zeGetGlobalProcAddrTable");
  if (!is_new) ((ze_pfnGetGlobalProcAddrTable_t)get)(INIT_DRIVERS_VERSION, (void *)&table);

  uint32_t count = 1;
  ze_driver_handle_t handle = NULL;
  InitDriversDescription description = {INIT_DRIVERS_STRUCTURE_TYPE, .flags = INIT_DRIVERS_ALL};
  ck_assert_int_eq(table.init_drivers(&count, &handle, &description), ZE_RESULT_SUCCESS);
  lt_device *device = device_named(NULL);
  assert_ok(run_two_kernels(device));
  if (is_new) ck_assert_ptr_eq(device->driver->handle, handle);
  description.flags = INIT_DRIVERS_GPU;
  ck_assert_int_eq(table.init_drivers(&count, &handle, &description),
                   ZE_RESULT_ERROR_UNINITIALIZED);
}

TEST_EACH(a_broken_driver_is_never_fatal_and_the_report_says_why, 3) {
  const char *drivers[] = {"/no/such/driver.so", "libm.so.6", ""};
  offer_drivers(drivers[_i]);
  ck_assert_str_eq(lt_device_name(device_named(NULL)), "cpu");
  assert_ok(run_two_kernels(device_named(NULL)));
  assert_contains(report_of(LT_REPORT_DEVICES), "passed over the Level Zero loader: ");
  ck_assert_ptr_null(lt_device_get("gpu"));
}
