/* Quantised weights: their handles, and failed allocations. */
#include "support/memory.h"
#include "tests/tensors.h"

enum { ROWS = 3, DEPTH = 32 };

/* Row r is r + 0, 1, ... 15, twice, which 4 bits hold exactly. */
static lt_tensor *staircase(void) {
  float values[ROWS][DEPTH];
  for (int row = 0; row < ROWS; row++)
    for (int i = 0; i < DEPTH; i++)
      values[row][i] = (float)(row + i % 16);
  return lt_from_host(values, LT_FLOAT32, SHAPE(ROWS, DEPTH), NULL);
}

TEST(a_weight_outlives_its_scope_and_a_product_its_weight) {
  ASSERT_OK(lt_scope_begin());
  lt_quantized *weight = lt_quantize(staircase(), 4, DEPTH);
  ASSERT_OK(lt_scope_end());
  ck_assert_int_eq(lt_quantized_rank(weight), 2);
  ck_assert_int_eq(lt_quantized_shape(weight)[0], ROWS);
  ASSERT_OK(lt_scope_begin());
  lt_tensor *sums = lt_quantized_matmul(lt_ones(SHAPE(DEPTH), LT_FLOAT32, NULL), weight, false);
  lt_quantized_release(weight);
  ASSERT_FLOATS(sums, 240, 272, 304);
  ASSERT_OK(lt_scope_end());
}

SCOPED_TEST(a_null_weight_keeps_the_error_that_made_it) {
  lt_quantized *weight = lt_quantize(staircase(), 5, DEPTH);
  ck_assert_ptr_null(lt_dequantize(weight));
  ck_assert_ptr_null(lt_quantized_matmul(staircase(), weight, true));
  ck_assert_ptr_null(lt_quantized_embedding(weight, INTEGERS(0)));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_quantize: bits must be 4 or 8, not 5");
  ck_assert_ptr_null(lt_quantized_shape(weight));
  ck_assert_int_eq(lt_quantized_bits(weight) + lt_quantized_bytes(weight), 0);
  lt_quantized_release(weight);
}

SCOPED_TEST(any_allocation_of_a_quantised_op_may_fail) {
  lt_tensor *x = staircase(), *indices = INTEGERS(2, 0);
  lt_quantized_release(lt_quantize(x, 4, DEPTH));
  int failures = 0;
  for (int64_t count = 0, left = -1; left < 0; count++) {
    ASSERT_OK(lt_scope_begin());
    memory_fail_after(count);
    lt_quantized *weight = lt_quantize(x, 4, DEPTH);
    bool is_done = lt_dequantize(weight) && lt_quantized_embedding(weight, indices) &&
                   lt_quantized_matmul(x, weight, false) && lt_quantized_matmul(x, weight, true);
    left = memory_fail_after(-1);
    failures += !is_done;
    if (!is_done) ASSERT_ERROR(LT_ERROR_MEMORY, "lt_");
    lt_quantized_release(weight);
    ASSERT_OK(lt_scope_end());
  }
  ck_assert_int_gt(failures, 10);
}
