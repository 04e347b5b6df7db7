/* Threads that are cancelled inside the library. */
#include "tests/scratch.h"
#include "tests/trust/trust.h"

#include <stdatomic.h>

#if !IS_SANITIZED /* AddressSanitizer keeps the frames that a cancellation unwinds poisoned */
static atomic_int kernels;
static bool has_finished;

static void join_cancelled(pthread_t thread) {
  void *result;
  pthread_join(thread, &result);
  ck_assert_ptr_eq(result, PTHREAD_CANCELED);
}

static void reach_a_cancellation_point(void *unused) {
  (void)unused;
  pthread_testcancel();
}

static void log_to_nowhere(const char *topic, const char *message, void *unused) {
  (void)topic, (void)message;
  reach_a_cancellation_point(unused);
}

static void locate_nowhere(char *buffer, size_t capacity, void *unused) {
  snprintf(buffer, capacity, "nowhere");
  reach_a_cancellation_point(unused);
}

/* Any cancellation point before the last line would end it. */
static void *work_while_cancelled(void *unused) {
  static float values[] = {2, 0, 2};
  size_t length;
  pthread_cancel(pthread_self());
  lt_scope_begin();
  lt_tensor *x = lt_from_host(values, LT_FLOAT32, SHAPE(3), NULL);
  lt_release(lt_borrow_host(values, LT_FLOAT32, (int64_t[]){3}, NULL, 1, reach_a_cancellation_point,
                            NULL));
  has_finished =
      lt_tensor_size(lt_unique_values(x)) == 2 && lt_setting_set("LT_NUM_THREADS", NULL) == LT_OK &&
      lt_setting_set("LT_DUMP_DIR", "~root/dump") == LT_OK &&
      lt_report(LT_REPORT_CACHE, NULL, 0, &length) == LT_OK && lt_device_trim(NULL) == LT_OK &&
      lt_cache_clear() == LT_OK && lt_setting_set("LT_DUMP_DIR", NULL) == LT_OK;
  lt_sync();
  return unused;
}

TEST_EACH(a_cancellation_waits_for_a_call_that_acts_on_it, 2) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", _i ? "strict" : "cpu"));
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", scratch_path("cache")));
  ASSERT_OK(lt_setting_set("LT_DUMP_DIR", scratch_path("dump")));
  ASSERT_OK(lt_setting_set("LT_DUMP_STAGES", "graphs"));
  ASSERT_OK(lt_setting_set("LT_LOG", "all"));
  lt_log_set_callback(log_to_nowhere, NULL);
  lt_location_set_callback(locate_nowhere, NULL);
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, NULL, work_while_cancelled, NULL), 0);
  join_cancelled(thread);
  ck_assert(has_finished);
  ck_assert_int_eq(live_bytes(), 0);
}

static void *keep_compiling(void *unused) {
  while (compile_new_kernel(kernels))
    kernels++;
  return unused;
}

TEST(the_next_caller_is_served_after_a_thread_is_cancelled_in_a_compile) {
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  for (int i = 0; i < (is_exhaustive() ? 200 : 4); i++) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_compiling, NULL), 0);
    usleep(i % 20 * 1500);
    pthread_cancel(thread);
    join_cancelled(thread);
    ck_assert(compile_new_kernel(kernels++));
  }
  ck_assert_int_eq(live_bytes(), 0);
}
#endif
