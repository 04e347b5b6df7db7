/* What the tests of the library's promises share. */
#pragma once

#include "tests/tensors.h"

#include <pthread.h>
#include <stdlib.h>

/* LT_TEST_EXHAUSTIVE=1 runs the long tests at their full length. */
static inline bool is_exhaustive(void) {
  const char *setting = getenv("LT_TEST_EXHAUSTIVE");
  return setting && strcmp(setting, "1") == 0;
}

enum { MAX_THREADS = 16 };

/* Runs `work` on some threads, each with a pointer to its number, and waits for them. */
static inline void run_threads(int count, void *(*work)(void *)) {
  pthread_t threads[MAX_THREADS];
  int numbers[MAX_THREADS];
  for (int i = 0; i < count; i++) {
    numbers[i] = i;
    ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &numbers[i]), 0);
  }
  for (int i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
}

/* Unlike Check's assertions, it writes nothing while it holds, so it suits a hot loop. */
#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0                                                                           \
               : (void)ck_abort_msg("%s; the last error: %s", #condition, lt_last_error()))

static inline float value_of(lt_tensor *tensor) {
  float value;
  REQUIRE(lt_to_host(tensor, &value, sizeof value) == LT_OK);
  return value;
}

static inline int64_t live_bytes(void) {
  ASSERT_OK(lt_wait());
  return lt_device_query(NULL, LT_DEVICE_MEMORY_LIVE);
}

/* Runs a kernel that no other number gives, and returns whether its result is right. It asserts
 * nothing, so a child process can call it. */
static inline bool compile_new_kernel(int number) {
  if (lt_scope_begin() != LT_OK) return false;
  float expected = 3, result = 0;
  lt_tensor *x = lt_from_host(&expected, LT_FLOAT32, NULL, 0, NULL), *y = x;
  for (int bits = number + 2; bits > 1; bits /= 2) {
    y = bits % 2 ? lt_add(y, x) : lt_subtract(x, y);
    expected = bits % 2 ? expected + 3 : 3 - expected;
  }
  lt_status status = lt_to_host(y, &result, sizeof result);
  lt_scope_end();
  return status == LT_OK && result == expected;
}

/* Hours of work in no memory. */
static inline lt_tensor *endless_work(void) {
  lt_tensor *row = lt_arange(0, 1 << 22, 1, LT_FLOAT32, NULL);
  lt_tensor *pairs = lt_sin(lt_add(row, lt_reshape(row, SHAPE(1 << 22, 1))));
  return lt_sum(lt_multiply(pairs, pairs), (int64_t[]){1}, 1, false, LT_DTYPE_DEFAULT);
}
