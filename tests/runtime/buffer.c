/* The caching allocator, and buffers around foreign memory. */
#include "tests/runtime/fixture.h"

TEST_EACH(a_released_block_is_reused_and_the_figures_follow, DEVICE_KINDS) {
  lt_device *device = device_named(device_kinds[_i]);
  Buffer *first = buffer_allocate(device, 4096), *second = buffer_allocate(device, 1024);
  char *address = first->address;
  ck_assert_uint_eq((uintptr_t)address % 64, 0);
  buffer_release(first);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_LIVE), 1024);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 4096);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_PEAK), 5120);
  lt_metrics_clear();
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_PEAK), 1024);

  first = buffer_allocate(device, 4096);
  ck_assert_ptr_eq(first->address, address);
  ck_assert_int_eq(lt_counter_value("DeviceAllocations"), 2);
  buffer_release(first);
  buffer_release(second);
  assert_ok(lt_device_trim(device));
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 0);
}

TEST(rounding_wastes_at_most_an_eighth) {
  lt_device *device = device_named("cpu");
  for (int64_t bytes = 1; bytes < 600 << 20; bytes += bytes / 5 + 1) {
    Buffer *buffer = buffer_allocate(device, bytes);
    int64_t live = lt_device_query(device, LT_DEVICE_MEMORY_LIVE);
    ck_assert(live >= bytes && live <= bytes + max_i64(63, bytes / 8));
    buffer_release(buffer);
  }
}

TEST(ever_new_sizes_hold_memory_flat_and_soon_allocate_nothing) {
  lt_device *device = device_named("cpu");
  for (int64_t step = 0; step < 20000; step++) {
    buffer_release(buffer_allocate(device, 1 + step * 7919 % (1 << 20)));
    ck_assert_int_le(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 32 << 20);
  }
  ck_assert_int_le(lt_counter_value("DeviceAllocations"), 100);
}

TEST(growing_sizes_do_not_pile_up) {
  lt_device *device = device_named("cpu");
  for (int64_t megabytes = 1; megabytes <= 128; megabytes++)
    buffer_release(buffer_allocate(device, megabytes << 20));
  ck_assert_int_le(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 256 << 20);
}

TEST(a_block_that_is_never_asked_for_again_is_freed) {
  lt_device *device = device_named("cpu");
  buffer_release(buffer_allocate(device, 1 << 20));
  for (int i = 0; i < 1 << 19; i++)
    buffer_release(buffer_allocate(device, 64));
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 64);
}

TEST_EACH(the_limit_evicts_cached_blocks_and_then_says_what_is_live, DEVICE_KINDS) {
  lt_device *device = device_named(device_kinds[_i]);
  assert_ok(lt_setting_set("LT_MEMORY_LIMIT", "1M"));
  buffer_release(buffer_allocate(device, 512 << 10));
  Buffer *held = buffer_allocate(device, 768 << 10);
  ck_assert_ptr_nonnull(held);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 0);
  ck_assert_ptr_null(buffer_allocate(device, 300000));
  ck_assert_int_eq(lt_last_status(), LT_ERROR_MEMORY);
  assert_contains(lt_last_error(),
                  "asked for 300000 bytes, with 786432 live and LT_MEMORY_LIMIT at 1048576");
  buffer_release(held);
  ck_assert_ptr_nonnull(held = buffer_allocate(device, 300000));
  buffer_release(held);
}

TEST_EACH(when_the_driver_runs_out_the_cache_is_freed_and_it_is_asked_again, DEVICE_KINDS) {
  lt_device *device = device_named(device_kinds[_i]);
  buffer_release(buffer_allocate(device, 4096));
  level_zero_fail_after(0, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
  Buffer *buffer = buffer_allocate(device, 64);
  ck_assert_ptr_nonnull(buffer);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 0);
  buffer_release(buffer);
}

TEST_EACH(an_impossible_size_is_an_error_that_leaves_nothing_counted, DEVICE_KINDS) {
  lt_device *device = device_named(device_kinds[_i]);
  for (int shift = 0; shift < 12; shift += 2) {
    ck_assert_ptr_null(buffer_allocate(device, INT64_MAX >> shift));
    assert_contains(lt_last_error(), "with 0 live");
  }
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_PEAK), 0);
}

static ze_result_t refuse_but_note_limits(ze_context_handle_t context,
                                          const ze_device_mem_alloc_desc_t *description,
                                          size_t bytes, size_t alignment, ze_device_handle_t device,
                                          void **address) {
  (void)context, (void)alignment, (void)device, (void)address;
  const ze_relaxed_allocation_limits_exp_desc_t *relaxed = description->pNext;
  ck_assert_uint_eq(bytes, UINT64_C(5) << 30);
  ck_assert(relaxed && relaxed->flags == ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE);
  return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

TEST(over_4_gb_on_a_gpu_asks_for_relaxed_limits) {
  lt_device *device = device_named("strict");
  ((LevelZero *)device->driver->api)->MemAllocDevice = refuse_but_note_limits;
  ck_assert_ptr_null(buffer_allocate(device, INT64_C(5) << 30));
  assert_contains(lt_last_error(), "zeMemAllocDevice failed: the driver does not support it");
}

static void count_call(void *calls) {
  ++*(int *)calls;
}

TEST(foreign_memory_is_given_back_after_its_last_release_and_its_last_work) {
  lt_device *device = device_named("strict");
  Buffer *owner = transfer_from_host(device, "abc", 4);
  int calls = 0;
  Buffer *foreign = buffer_wrap(device, owner->address, 4, true, count_call, &calls);
  buffer_release(buffer_retain(foreign));
  ck_assert_int_eq(calls, 0);
  Buffer *copy = transfer_to_device(foreign, device);
  buffer_release(foreign);
  ck_assert_int_eq(calls, work_is_done(device, ticket_load(&copy->last_use)));
  assert_ok(buffer_wait(copy));
  ck_assert_int_eq(calls, 1);
  buffer_release(copy);
  buffer_release(owner);
}
