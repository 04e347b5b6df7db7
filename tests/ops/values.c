/* Making small tensors, and comparing them with what they should hold. */
#include "values.h"

#include "ir/dtype.h"

enum { MAX_VALUES = 32 };

lt_tensor *vector_of(lt_dtype dtype, const double *values, size_t count) {
  lt_tensor *doubles = lt_from_host(values, LT_FLOAT64, INTS((int64_t)count), NULL);
  lt_tensor *vector = lt_astype(doubles, dtype);
  EXPECT_OK(lt_eval(&vector, 1));
  return vector;
}

static bool agree(double actual, double expected, double tolerance) {
  if (isnan(expected)) return isnan(actual);
  if (tolerance == 0 || isinf(expected))
    return actual == expected && !signbit(actual) == !signbit(expected);
  return fabs(actual - expected) <= tolerance * fmax(fabs(expected), 1);
}

void expect_values(const char *file, int line, lt_tensor *x, double tolerance, const double *values,
                   size_t count) {
  double actual[MAX_VALUES];
  bool is_complex = x && dtype_is(lt_tensor_dtype(x), KIND_COMPLEX);
  lt_tensor *doubles = lt_astype(x, is_complex ? LT_COMPLEX128 : LT_FLOAT64);
  ck_assert_msg(lt_to_host(doubles, actual, sizeof actual) == LT_OK, "%s:%d: %s", file, line,
                lt_last_error());
  int64_t size = lt_tensor_size(x) * (1 + is_complex);
  ck_assert_msg(size == (int64_t)count, "%s:%d: there are %d values", file, line, (int)size);
  for (size_t i = 0; i < count; i++)
    ck_assert_msg(agree(actual[i], values[i], tolerance), "%s:%d: value %zu is %.9g, not %.9g",
                  file, line, i, actual[i], values[i]);
}
