/* Choosing devices, and living with ones that are lost or that belong to a parent process. */
#include "tests/runtime/fixture.h"

#include "metrics/metric.h"

TEST(names_ignore_case_and_a_missing_number_is_0) {
  ck_assert_str_eq(lt_device_name(device_named("CPU:0")), "cpu");
  ck_assert_str_eq(lt_device_name(device_named("strict")), "strict:0");
  ck_assert_ptr_ne(device_named("strict:1"), device_named("strict:0"));
  ck_assert_int_eq(lt_device_query(device_named("cpu"), LT_DEVICE_HAS_FLOAT64), 1);
  ck_assert_int_eq(lt_device_query(device_named("strict"), LT_DEVICE_HAS_FLOAT64), 0);
}

TEST_EACH(a_bad_name_is_an_error_that_lists_the_devices, 7) {
  const char *names[] = {"tpu", "cpu:1", "cpu:", ":0", "cpu:-0", "gpu:99999999999999999999", ""};
  ck_assert_ptr_null(lt_device_get(names[_i]));
  ck_assert_int_eq(lt_last_status(), LT_ERROR_ARGUMENT);
  assert_contains(lt_last_error(), "there is no device");
  assert_contains(lt_last_error(), " cpu");
}

TEST(the_api_overrides_lt_device_and_a_bad_value_names_it) {
  setenv("LT_DEVICE", "abacus", 1);
  ck_assert_ptr_null(lt_device_get(NULL));
  assert_contains(lt_last_error(), "LT_DEVICE: there is no device \"abacus\"");
  assert_ok(lt_setting_set("LT_DEVICE", "strict:1"));
  ck_assert_int_eq(lt_setting_set("LT_DEVICE", "abacus"), LT_ERROR_ARGUMENT);
  ck_assert_str_eq(lt_device_name(device_named(NULL)), "strict:1");
}

TEST(test_devices_are_hidden_until_named_and_never_the_default) {
  unsetenv("LT_DEVICE");
  ck_assert_ptr_null(strstr(report_of(LT_REPORT_DEVICES), "strict"));
  device_named("strict");
  assert_ok(lt_setting_set("LT_DEVICE", NULL));
  assert_contains(report_of(LT_REPORT_DEVICES), "strict:1: ");
  ck_assert_ptr_null(strstr(lt_device_name(device_named(NULL)), "strict"));
}

TEST(finding_devices_leaves_the_threads_error_alone) {
  lt_counter_add(NULL, 1);
  ck_assert_ptr_nonnull(lt_device_at(0));
  ck_assert_ptr_null(lt_device_at(DEVICE_MAX_COUNT));
  ck_assert_str_eq(lt_last_error(), "lt_counter_add: the name is NULL");
}

static uint32_t thread_count(const lt_device *device) {
  ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  device->driver->api->DeviceGetProperties(device->handle, &properties);
  return properties.numEUsPerSubslice;
}

TEST(the_thread_count_reaches_the_driver) {
  setenv("LT_NUM_THREADS", "5", 1);
  ck_assert_uint_eq(thread_count(device_named("cpu")), 5);
  assert_ok(lt_setting_set("LT_NUM_THREADS", "3"));
  ck_assert_uint_eq(thread_count(device_named("cpu")), 3);
}

TEST_EACH(each_plan_is_one_sample_of_execute_time, DEVICE_KINDS) {
  for (int i = 0; i < 3; i++)
    assert_ok(run_two_kernels(device_named(device_kinds[_i])));
  static MetricData data;
  metric_read(METRIC_EXECUTE_TIME, &data);
  ck_assert_int_eq(data.total_samples, 3);
  ck_assert_int_gt(data.accumulator, 0);
}

TEST(a_lost_device_is_an_error_and_the_others_live_on) {
  lt_device *device = device_named("strict");
  assert_ok(run_two_kernels(device));
  void *lose;
  device->driver->api->DriverGetExtensionFunctionAddress(device->driver->handle,
                                                         CPU_EXTENSION_LOSE_DEVICE, &lose);
  ((CpuExtensionLoseDevice)lose)(device->handle, 3);
  for (int i = 0; i < 2; i++) {
    ck_assert_int_eq(run_two_kernels(device), LT_ERROR_DEVICE);
    assert_contains(lt_last_error(), "the device was lost");
  }
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_LIVE), 0);
  assert_contains(report_of(LT_REPORT_DEVICES), "(lost)");
  assert_ok(run_two_kernels(device_named("strict:1")));
  assert_ok(run_two_kernels(device_named("cpu")));
}

static atomic_bool stop;

static void *keep_running(void *device) {
  while (!stop)
    if (run_two_kernels(device) != 0) return device;
  return NULL;
}

FORKING_TEST(the_child_of_a_busy_process_works_on_the_cpu_and_gets_an_error_on_a_gpu) {
  lt_device *cpu = device_named("cpu"), *gpu = device_named("strict");
  Buffer *on_gpu = transfer_from_host(gpu, "abc", 4);
#ifdef __SANITIZE_THREAD__
  /* It ends a child whose builder gets the stack of one that the parent has yet to join. */
  assert_ok(run_two_kernels(cpu));
#endif
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, keep_running, cpu);
  pthread_create(&threads[1], NULL, keep_running, gpu);
  for (int forks = 0; forks < 10; forks++) {
    pid_t child = fork();
    if (!child) {
      buffer_release(on_gpu);
      bool is_refused = run_two_kernels(gpu) == LT_ERROR_STATE && strstr(lt_last_error(), "fork");
      _exit(is_refused ? run_two_kernels(cpu) : WRONG_RESULT);
    }
    ck_assert_int_eq(exit_code_of(child), 0);
  }
  stop = true;
  for (int i = 0; i < 2; i++) {
    void *failure;
    pthread_join(threads[i], &failure);
    ck_assert_ptr_null(failure);
  }
  buffer_release(on_gpu);
}

static ze_pfnCommandListAppendBarrier_t real_barrier;
static int barriers_before_omission;

static ze_result_t omit_one_barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                                    uint32_t count, ze_event_handle_t *events) {
  if (!signal && barriers_before_omission-- == 0) return ZE_RESULT_SUCCESS;
  return real_barrier(list, signal, count, events);
}

/* It shows that the tests on the strict device would notice a runtime that lacked one. */
TEST(omitting_the_barrier_between_two_kernels_is_noticed) {
  lt_device *device = device_named("strict");
  assert_ok(run_two_kernels(device));
  assert_ok(lt_device_trim(device)); /* or the reused buffers would already hold the result */
  LevelZero *api = (LevelZero *)device->driver->api;
  real_barrier = api->CommandListAppendBarrier;
  api->CommandListAppendBarrier = omit_one_barrier;
  barriers_before_omission = 1; /* the first follows the plan's opening timestamp */
  ck_assert_int_ne(run_two_kernels(device), 0);
}

/* A driver that has no room for a module, or for a launch, while the pool holds a large block. */
enum { CACHED_BYTES = 1 << 20 };
static LevelZero real;
static atomic_int refusals; /* modules are built side by side */

static bool is_full(void) {
  bool holds_block =
      lt_device_query(device_named("strict"), LT_DEVICE_MEMORY_CACHED) >= CACHED_BYTES;
  refusals += holds_block;
  return holds_block;
}

static ze_result_t create_if_room(ze_context_handle_t context, ze_device_handle_t device,
                                  const ze_module_desc_t *description, ze_module_handle_t *module,
                                  ze_module_build_log_handle_t *log) {
  if (is_full()) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  return real.ModuleCreate(context, device, description, module, log);
}

static ze_result_t launch_if_room(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                  const ze_group_count_t *groups, ze_event_handle_t signal,
                                  uint32_t count, ze_event_handle_t *events) {
  if (is_full()) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  return real.CommandListAppendLaunchKernel(list, kernel, groups, signal, count, events);
}

TEST_EACH(a_module_or_a_launch_that_finds_no_room_gets_what_the_pool_held, 2) {
  static const char bytes[CACHED_BYTES];
  lt_device *device = device_named("strict");
  LevelZero *api = (LevelZero *)device->driver->api;
  real = *api;
  if (_i == 0) api->ModuleCreate = create_if_room;
  if (_i == 1) api->CommandListAppendLaunchKernel = launch_if_room;
  buffer_release(transfer_from_host(device, bytes, sizeof bytes)); /* its copy is still to run */
  assert_ok(run_two_kernels(device));
  ck_assert_int_gt(refusals, 0);
}

enum { FAULT_NOT_REACHED = 101, NOT_RECOVERED = 102 };

static int start_cold_with_a_fault(const char *name, int64_t calls) {
  level_zero_fail_after(calls, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  lt_device *device = lt_device_get(name);
  int outcome = device ? run_two_kernels(device) : 0;
  if (level_zero_fail_after(-1, ZE_RESULT_SUCCESS) >= 0) return FAULT_NOT_REACHED;
  if (outcome == WRONG_RESULT) return outcome;
  device = lt_device_get(name);
  bool is_whole =
      device && run_two_kernels(device) == 0 && lt_device_query(device, LT_DEVICE_MEMORY_LIVE) == 0;
  return is_whole ? 0 : NOT_RECOVERED;
}

TEST_EACH(any_level_zero_call_of_a_new_process_may_fail_and_the_next_try_works, DEVICE_KINDS) {
  setenv("LT_CACHE_DIR", scratch_path("cache"), 1); /* so that only the first child compiles */
  unsetenv("ZE_ENABLE_ALT_DRIVERS");                /* a failed zeInit of the loader is final */
  int64_t calls = 0;
  for (int code = 0; code != FAULT_NOT_REACHED; calls++) {
    pid_t child = fork();
    if (!child) _exit(start_cold_with_a_fault(device_kinds[_i], calls));
    code = exit_code_of(child);
    ck_assert_msg(code == 0 || code == FAULT_NOT_REACHED, "call %d: %d", (int)calls, code);
  }
  ck_assert_int_gt(calls, QUEUE_DEPTH);
}
