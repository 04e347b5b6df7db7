/* The loader's checks find nothing, and each is shown to be on by a fault that it does find. */
#include "tests/runtime/fixture.h"

#include "executor/plan_cache.h"
#include "support/file.h"
#include "tests/loader/workloads.h"

#include <fcntl.h>

/* Set where the loader is new enough to check lifetimes and leaks. Those tests then must pass. */
#define NEW_LOADER_VARIABLE "LT_TEST_NEW_LOADER"

static void turn_checks_on(void) {
  setenv("ZE_ENABLE_ALT_DRIVERS", BUNDLED_DRIVER, 1);
  setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
  setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
  /* That of loader 1.20 does not know the handles that zeInitDrivers gives. */
  if (getenv(NEW_LOADER_VARIABLE)) setenv("ZE_ENABLE_HANDLE_LIFETIME", "1", 1);
  setenv("LT_NUM_THREADS", "1", 1); /* the lifetime check is not thread-safe */
}

static bool run_workloads(lt_device *device) {
  return workload_mlp_step(device) == LT_OK && workload_gpt2_layer(device, 128) == LT_OK;
}

TEST_EACH(validation_accepts_every_call, DEVICE_KINDS) {
  turn_checks_on();
  lt_device *device = device_named(device_kinds[_i]);
  ck_assert(device->driver->api->is_loader);
  ck_assert_msg(run_workloads(device), "%s", lt_last_error());
}

/* Our driver ignores the flags of a context, so a refusal comes from the layer. */
TEST_EACH(validation_is_on_when_asked_for, 2) {
  turn_checks_on();
  if (!_i) unsetenv("ZE_ENABLE_VALIDATION_LAYER");
  const Driver *driver = device_named("cpu")->driver;
  ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, .flags = 1 << 20};
  ze_context_handle_t context;
  ze_result_t result =
      driver->api->ContextCreateEx(driver->handle, &description, 0, NULL, &context);
  ck_assert_int_eq(result, _i ? ZE_RESULT_ERROR_INVALID_ENUMERATION : ZE_RESULT_SUCCESS);
  if (!_i) driver->api->ContextDestroy(context);
}

TEST_EACH(the_lifetime_check_is_on, getenv(NEW_LOADER_VARIABLE) ? 1 : 0) {
  turn_checks_on();
  lt_device *device = device_named("cpu");
  const LevelZero *api = device->driver->api;
  ze_event_pool_desc_t description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .count = 1};
  ze_event_pool_handle_t pool;
  ck_assert_int_eq(api->EventPoolCreate(device->context, &description, 0, NULL, &pool),
                   ZE_RESULT_SUCCESS);
  ck_assert_int_eq(api->EventPoolDestroy(pool), ZE_RESULT_SUCCESS);
  ck_assert_int_eq(api->EventPoolDestroy(pool), ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
}

static int run_and_close(lt_device *device, bool must_leak) {
  if (!device || !run_workloads(device)) return 1;
  /* Then again with each call failing in turn, from a cache in memory that is cold. */
  for (int64_t calls = 0, left = -1; left < 0; calls++) {
    compiled_clear();
    kernels_clear();
    level_zero_fail_after(calls, ZE_RESULT_ERROR_UNKNOWN);
    run_two_kernels(device);
    left = level_zero_fail_after(-1, ZE_RESULT_SUCCESS);
  }
  if (must_leak) buffer_allocate(device, 1);
  compiled_clear();
  kernels_clear();
  device_close_all();
  return 0;
}

/* The checker prints its counts at exit. */
static const char *leak_report(const char *name, bool must_leak) {
  turn_checks_on();
  setenv("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1", 1);
  setenv("LT_CACHE_DIR", scratch_path("cache"), 1);
  int output = open(scratch_path("output"), O_RDWR | O_CREAT, 0600);
  pid_t child = fork();
  if (!child) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    exit(run_and_close(lt_device_get(name), must_leak));
  }
  ck_assert_int_eq(exit_code_of(child), 0);
  static char text[1 << 14];
  ck_assert_int_gt(pread(output, text, sizeof text - 1, 0), 0);
  return text;
}

TEST_EACH(nothing_leaks_even_when_calls_fail, getenv(NEW_LOADER_VARIABLE) ? DEVICE_KINDS : 0) {
  const char *report = leak_report(device_kinds[_i], false);
  /* It does not count zeContextCreateEx, so its first line, on contexts, cannot balance. */
  assert_contains(report, "zeContextDestroy = 1 ");
  const char *rest = strchr(strstr(report, "zeContextDestroy"), '\n');
  assert_contains(rest, "zeModuleCreate");
  ck_assert_msg(!strstr(rest, "LEAK"), "%s", report);
}

TEST_EACH(the_leak_check_is_on, getenv(NEW_LOADER_VARIABLE) ? 1 : 0) {
  assert_contains(leak_report("cpu", true), "LEAK = 1");
}
