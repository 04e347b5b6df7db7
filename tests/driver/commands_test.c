/* Conformance: lists, queues, events and fences, with copies, fills and launches in them. */
#include "tests/driver/rig.h"

#include <pthread.h>

static void expect_round_trip(size_t bytes) {
  char *sent = rig_shared(bytes), *received = rig_shared(bytes + 1);
  char *on_device = rig_device_memory(bytes + 7);
  for (size_t i = 0; i < bytes; i++)
    sent[i] = (char)(i % 251 + 1);
  rig_copy(rig.list, on_device + 7, sent, bytes);
  rig_barrier(rig.list);
  rig_copy(rig.list, received, on_device + 7, bytes);
  OK(rig_finish());
  ck_assert(memcmp(received, sent, bytes) == 0);
  ck_assert_int_eq(received[bytes], 0);
}

CONFORMANCE_TEST(copies_reach_the_device_and_come_back) {
  static const size_t sizes[] = {1, 63, 4096, (5 << 20) + 3};
  for (size_t row = 0; row < COUNT_OF(sizes); row++)
    expect_round_trip(sizes[row]);
}

TEST(a_copy_that_outgrows_the_caches_may_start_and_end_anywhere_in_a_line) {
  rig_open("cpu", false);
  expect_round_trip((64 << 20) + 3);
}

CONFORMANCE_TEST(fills_repeat_their_pattern_and_stop_at_the_end) {
  enum { MEGABYTE = 1 << 20 };
  char *buffer = rig_shared(2 * MEGABYTE), pattern[128];
  for (size_t i = 0; i < sizeof pattern; i++)
    pattern[i] = (char)(i + 1);
  for (size_t size = 1; size <= sizeof pattern; size *= 2) {
    size_t bytes = MEGABYTE + 3 * size;
    OK(ze.CommandList.pfnAppendMemoryFill(rig.list, buffer, pattern, size, bytes, NULL, 0, NULL));
    OK(rig_finish());
    size_t right = 0;
    for (size_t i = 0; i < bytes; i++)
      right += buffer[i] == pattern[i % size];
    ck_assert_uint_eq(right, bytes);
    ck_assert_int_eq(buffer[bytes], 0);
  }
  REFUSED(ze.CommandList.pfnAppendMemoryFill(rig.list, buffer, pattern, 3, 9, NULL, 0, NULL),
          INVALID_SIZE);
}

CONFORMANCE_TEST(a_closed_list_runs_each_time_that_it_is_executed) {
  ze_command_list_handle_t list = rig_regular_list();
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  int32_t *first = rig_shared(4), *second = rig_shared(4);
  SET_ARGUMENT(kernel, 0, first);
  rig_launch(list, kernel, 1);
  SET_ARGUMENT(kernel, 0, second);
  rig_barrier(list);
  REFUSED(ze.CommandQueue.pfnExecuteCommandLists(rig.queue, 1, &list, NULL), INVALID_ARGUMENT);
  OK(ze.CommandList.pfnClose(list));
  REFUSED(ze.CommandList.pfnAppendBarrier(list, NULL, 0, NULL), INVALID_ARGUMENT);
  ck_assert_int_eq(*first, 0);
  for (int i = 0; i < 3; i++)
    OK(ze.CommandQueue.pfnExecuteCommandLists(rig.queue, 1, &list, NULL));
  OK(ze.CommandQueue.pfnSynchronize(rig.queue, UINT64_MAX));
  ck_assert_int_eq(*first, 3);
  ck_assert_int_eq(*second, 0);

  OK(ze.CommandList.pfnReset(list));
  rig_launch(list, kernel, 1);
  OK(ze.CommandList.pfnClose(list));
  OK(ze.CommandQueue.pfnExecuteCommandLists(rig.queue, 1, &list, NULL));
  OK(ze.CommandQueue.pfnSynchronize(rig.queue, UINT64_MAX));
  ck_assert_int_eq(*first, 3);
  ck_assert_int_eq(*second, 1);
}

CONFORMANCE_TEST(a_fence_is_signalled_after_its_lists) {
  ze_command_list_handle_t list = rig_regular_list();
  ze_event_handle_t gate = rig_event();
  int32_t *from = rig_shared(4), *to = rig_shared(4);
  OK(ze.CommandList.pfnAppendMemoryCopy(list, to, from, 4, NULL, 1, &gate));
  OK(ze.CommandList.pfnClose(list));
  ze_fence_handle_t fence;
  OK(ze.Fence.pfnCreate(rig.queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
  OK(ze.CommandQueue.pfnExecuteCommandLists(rig.queue, 1, &list, fence));
  ck_assert_int_eq(ze.Fence.pfnHostSynchronize(fence, 1000000), ZE_RESULT_NOT_READY);
  ck_assert_int_eq(ze.CommandQueue.pfnSynchronize(rig.queue, 0), ZE_RESULT_NOT_READY);
  *from = 7; /* the source is read on execution */
  OK(ze.Event.pfnHostSignal(gate));
  OK(ze.Fence.pfnHostSynchronize(fence, UINT64_MAX));
  ck_assert_int_eq(*to, 7);
  OK(ze.Fence.pfnReset(fence));
  ck_assert_int_eq(ze.Fence.pfnQueryStatus(fence), ZE_RESULT_NOT_READY);
  OK(ze.Fence.pfnDestroy(fence));
}

CONFORMANCE_TEST(an_event_orders_two_lists) {
  ze_command_list_handle_t other = rig_immediate_list();
  ze_event_handle_t written = rig_event();
  int32_t *values = rig_shared(3 * sizeof *values);
  values[0] = 5;
  OK(ze.CommandList.pfnAppendWaitOnEvents(rig.list, 1, &written));
  rig_copy(rig.list, &values[2], &values[1], 4);
  REFUSED(ze.Event.pfnDestroy(written), HANDLE_OBJECT_IN_USE);
  OK(ze.CommandList.pfnAppendMemoryCopy(other, &values[1], &values[0], 4, written, 0, NULL));
  OK(rig_finish());
  ck_assert_int_eq(values[2], 5);
}

CONFORMANCE_TEST(a_list_can_signal_and_reset_an_event) {
  ze_event_handle_t event = rig_event();
  ck_assert_int_eq(ze.Event.pfnQueryStatus(event), ZE_RESULT_NOT_READY);
  OK(ze.CommandList.pfnAppendSignalEvent(rig.list, event));
  while (ze.Event.pfnQueryStatus(event) == ZE_RESULT_NOT_READY) {
  }
  OK(ze.Event.pfnQueryStatus(event));
  OK(ze.CommandList.pfnAppendEventReset(rig.list, event));
  OK(rig_finish());
  ck_assert_int_eq(ze.Event.pfnQueryStatus(event), ZE_RESULT_NOT_READY);
}

static void *signal_event(void *event) {
  ze.Event.pfnHostSignal(event);
  return NULL;
}

CONFORMANCE_TEST(a_wait_ends_when_another_thread_signals) {
  ze_event_handle_t gate = rig_event();
  int32_t *count = rig_shared(4);
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  OK(ze.CommandList.pfnAppendWaitOnEvents(rig.list, 1, &gate));
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, NULL, signal_event, gate), 0);
  OK(RUN(kernel, 1, count));
  pthread_join(thread, NULL);
  ck_assert_int_eq(*count, 1);
}

CONFORMANCE_TEST(a_synchronous_list_finishes_each_command) {
  ze_command_queue_desc_t description = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  ze_command_list_handle_t list;
  OK(ze.CommandList.pfnCreateImmediate(rig.context, rig.device, &description, &list));
  int32_t from = 9, to = 0;
  rig_copy(list, &to, &from, sizeof to);
  ck_assert_int_eq(to, 9);
  OK(ze.CommandList.pfnDestroy(list));
}

CONFORMANCE_TEST(timestamps_come_in_order) {
  uint64_t *times = rig_shared(2 * sizeof *times);
  for (int i = 0; i < 2; i++)
    OK(ze.CommandList.pfnAppendWriteGlobalTimestamp(rig.list, &times[i], NULL, 0, NULL));
  OK(rig_finish());
  ck_assert_uint_gt(times[0], 0);
  ck_assert_uint_ge(times[1], times[0]);
}
