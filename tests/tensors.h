/* Short ways to make and check tensors in a test. */
#pragma once

#include "lazytensor.h"
#include "tests/harness.h"

#include <stdio.h>
#include <string.h>

/* A shape and its rank, as two arguments. */
#define SHAPE(...)                                                                                 \
  (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)

/* A vector of these values. */
#define VECTOR(type, dtype, ...)                                                                   \
  lt_from_host((const type[]){__VA_ARGS__}, dtype,                                                 \
               SHAPE(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), NULL)
#define FLOATS(...) VECTOR(float, LT_FLOAT32, __VA_ARGS__)
#define INTEGERS(...) VECTOR(int64_t, LT_INT64, __VA_ARGS__)

#define ASSERT_OK(call) ck_assert_msg((call) == LT_OK, "%s: %s", #call, lt_last_error())

#define ASSERT_CONTAINS(text, part)                                                                \
  ck_assert_msg(strstr(text, part), "\"%s\" is not in \"%s\"", part, text)

/* The thread's error, which is then cleared. */
#define ASSERT_ERROR(status, part)                                                                 \
  do {                                                                                             \
    ck_assert_int_eq(lt_last_status(), status);                                                    \
    ASSERT_CONTAINS(lt_last_error(), part);                                                        \
    lt_clear_error();                                                                              \
  } while (0)

/* The float32 tensor holds exactly these values. */
#define ASSERT_FLOATS(tensor, ...)                                                                 \
  assert_floats(tensor, (const float[]){__VA_ARGS__},                                              \
                sizeof((float[]){__VA_ARGS__}) / sizeof(float), __LINE__)

static inline void assert_floats(lt_tensor *tensor, const float *expected, size_t count, int line) {
  float actual[64];
  ck_assert_msg(lt_to_host(tensor, actual, sizeof actual) == LT_OK, "line %d: %s", line,
                lt_last_error());
  ck_assert_msg(lt_tensor_dtype(tensor) == LT_FLOAT32 && (size_t)lt_tensor_size(tensor) == count,
                "line %d: the tensor is not %zu floats", line, count);
  for (size_t i = 0; i < count; i++)
    ck_assert_msg(actual[i] == expected[i], "line %d: element %zu is %g, not %g", line, i,
                  actual[i], expected[i]);
}

static inline lt_tensor *number(double value) {
  return lt_scalar_f64(value);
}

static inline lt_tensor *sum_of(lt_tensor *x) {
  return lt_sum(x, NULL, 0, false, LT_DTYPE_DEFAULT);
}

static inline lt_tensor *slice(lt_tensor *x, int64_t start, int64_t stop) {
  return lt_slice(x, 0, start, stop, 1);
}

/* Ends the open scope, keeping only `tensor`. */
static inline lt_tensor *end_scope_with(lt_tensor *tensor) {
  lt_scope_keep(tensor);
  ASSERT_OK(lt_scope_end());
  return tensor;
}

/* A test that never has to release a tensor. */
#define SCOPED_TEST(name)                                                                          \
  static void name##_scoped(void);                                                                 \
  TEST(name) {                                                                                     \
    ASSERT_OK(lt_scope_begin());                                                                   \
    name##_scoped();                                                                               \
    ASSERT_OK(lt_scope_end());                                                                     \
  }                                                                                                \
  static void name##_scoped(void)
