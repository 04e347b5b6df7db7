/* Short ways to write small tensors and what they should hold. Open a scope first. */
#pragma once

#include "lazytensor.h"
#include "tests/harness.h"

#include <math.h>

/* A pointer and a count. */
#define INTS(...) (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define REALS(...) (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)

#define ALL_AXES NULL, 0

/* A vector that is already on the device. */
lt_tensor *vector_of(lt_dtype dtype, const double *values, size_t count);
#define VECTOR(dtype, ...) vector_of(dtype, REALS(__VA_ARGS__))
#define FLOATS(...) VECTOR(LT_FLOAT32, __VA_ARGS__)

/* With a tolerance of 0, even the signs of zeros must agree. A complex number is two values. */
void expect_values(const char *file, int line, lt_tensor *x, double tolerance, const double *values,
                   size_t count);
#define EXPECT(x, ...) expect_values(__FILE__, __LINE__, x, 0, REALS(__VA_ARGS__))
#define EXPECT_NEAR(x, ...) expect_values(__FILE__, __LINE__, x, 1e-6, REALS(__VA_ARGS__))

#define EXPECT_OK(status) ck_assert_msg((status) == LT_OK, "%s", lt_last_error())

#define EXPECT_ERROR(has_failed, status, message)                                                  \
  do {                                                                                             \
    ck_assert(has_failed);                                                                         \
    ck_assert_str_eq(lt_last_error(), message);                                                    \
    ck_assert_int_eq(lt_last_status(), status);                                                    \
  } while (0)

/* A test whose tensors a scope owns. */
#define SCOPED_TEST(name)                                                                          \
  static void name##_in_scope(void);                                                               \
  TEST(name) {                                                                                     \
    lt_scope_begin();                                                                              \
    name##_in_scope();                                                                             \
    lt_scope_end();                                                                                \
  }                                                                                                \
  static void name##_in_scope(void)
