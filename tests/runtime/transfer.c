/* Copies to, from and between devices. */
#include "tests/runtime/fixture.h"

#include "metrics/metric.h"

static char *pattern(int64_t bytes, unsigned seed) {
  char *data = malloc((size_t)bytes);
  for (int64_t i = 0; i < bytes; i++)
    data[i] = (char)((seed + (unsigned)i) * 2654435761U >> 24);
  return data;
}

/* The source is wiped at once, so a copy that read it late would show. */
static Buffer *upload(lt_device *device, int64_t bytes, unsigned seed) {
  char *data = pattern(bytes, seed);
  Buffer *buffer = transfer_from_host(device, data, bytes);
  ck_assert_msg(buffer, "%s", lt_last_error());
  explicit_bzero(data, (size_t)bytes);
  free(data);
  return buffer;
}

static void check_and_release(Buffer *buffer, int64_t offset, unsigned seed) {
  ck_assert_msg(buffer, "%s", lt_last_error());
  char *expected = pattern(buffer->bytes, seed), *got = malloc((size_t)buffer->bytes);
  assert_ok(transfer_to_host(buffer, offset, got, buffer->bytes - offset));
  ck_assert(memcmp(got, expected + offset, (size_t)(buffer->bytes - offset)) == 0);
  free(expected);
  free(got);
  buffer_release(buffer);
}

TEST_EACH(bytes_come_back_at_sizes_around_the_staged_piece, DEVICE_KINDS) {
  const int64_t sizes[] = {1, 63, (4 << 20) - 1, 4 << 20, (4 << 20) + 1, (13 << 20) + 5};
  for (unsigned i = 0; i < COUNT_OF(sizes); i++)
    check_and_release(upload(device_named(device_kinds[_i]), sizes[i], i), i % 2 ? 0 : sizes[i] / 3,
                      i);
}

TEST_EACH(bytes_go_between_any_two_devices, 9) {
  const char *names[] = {"cpu", "strict:0", "strict:1"};
  Buffer *source = upload(device_named(names[_i / 3]), (9 << 20) + 3, 1);
  Buffer *copy = transfer_to_device(source, device_named(names[_i % 3]));
  buffer_release(source);
  buffer_release(upload(device_named(names[_i / 3]), (9 << 20) + 3, 2)); /* in the same block */
  check_and_release(copy, 0, 1);
}

TEST(the_host_can_run_far_ahead_of_a_gpu_in_bounded_staging_memory) {
  lt_device *device = device_named("strict");
  Buffer *buffers[5 * QUEUE_DEPTH];
  for (unsigned i = 0; i < COUNT_OF(buffers); i++)
    buffers[i] = upload(device, 256, i);
  ck_assert_int_le(device->staging.cached, (QUEUE_DEPTH + 1) * 256);
  for (unsigned i = 0; i < COUNT_OF(buffers); i++)
    check_and_release(buffers[i], 0, i);
}

static void *copy_many_times(void *device) {
  for (unsigned i = 0; i < 200; i++)
    check_and_release(upload(device, 100 + i % 7, i + (unsigned)gettid()), 0,
                      i + (unsigned)gettid());
  return NULL;
}

TEST_EACH(threads_share_a_device, DEVICE_KINDS) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, copy_many_times, device_named(device_kinds[_i]));
  for (int i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  ck_assert_int_eq(lt_device_query(device_named(device_kinds[_i]), LT_DEVICE_MEMORY_LIVE), 0);
}

TEST(outbound_data_is_what_leaves_the_host) {
  check_and_release(upload(device_named("cpu"), 100, 0), 40, 0);
  static MetricData outbound, inbound;
  metric_read(METRIC_OUTBOUND_DATA, &outbound);
  metric_read(METRIC_INBOUND_DATA, &inbound);
  ck_assert_int_eq(outbound.accumulator, 100);
  ck_assert_int_eq(inbound.accumulator, 60);
}
