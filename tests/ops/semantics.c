/* Promotion, aliasing, and the messages that bad input gets. */
#include "samples.h"
#include "support/integers.h"
#include "values.h"

#include <float.h>

static lt_tensor *zeros(const int64_t *shape, size_t rank) {
  return lt_zeros(shape, rank, LT_FLOAT32, NULL);
}

/* From the Array API's tables, and across kinds from torch.result_type. */
static const lt_dtype promotions[][3] = {
    {LT_INT8, LT_INT64, LT_INT64},
    {LT_UINT8, LT_UINT32, LT_UINT32},
    {LT_INT8, LT_UINT8, LT_INT16},
    {LT_INT16, LT_UINT32, LT_INT64},
    {LT_INT32, LT_UINT16, LT_INT32},
    {LT_BOOL, LT_UINT8, LT_UINT8},
    {LT_INT64, LT_FLOAT16, LT_FLOAT16},
    {LT_FLOAT16, LT_BFLOAT16, LT_FLOAT32},
    {LT_FLOAT32, LT_COMPLEX64, LT_COMPLEX64},
    {LT_FLOAT64, LT_COMPLEX64, LT_COMPLEX128},
};

TEST_EACH(dtypes_promote_in_either_order, COUNT_OF(promotions)) {
  lt_scope_begin();
  const lt_dtype *row = promotions[_i];
  lt_tensor *a = sample_tensor(NULL, 0, row[0]), *b = sample_tensor(INTS(2), row[1]);
  ck_assert_int_eq(lt_tensor_dtype(lt_add(a, b)), row[2]);
  ck_assert_int_eq(lt_tensor_dtype(lt_add(b, a)), row[2]);
  lt_dtype result;
  EXPECT_OK(lt_result_type(&a, 1, row + 1, 1, &result));
  ck_assert_int_eq(result, row[2]);
  bool can_cast;
  EXPECT_OK(lt_can_cast(row[0], row[1], &can_cast));
  ck_assert(can_cast == (row[1] == row[2]));
  lt_scope_end();
}

static lt_dtype sum_dtype(lt_dtype dtype, lt_tensor *weak) {
  return lt_tensor_dtype(lt_add(sample_tensor(NULL, 0, dtype), weak));
}

SCOPED_TEST(a_weak_scalar_gives_only_its_kind) {
  ck_assert_int_eq(sum_dtype(LT_UINT8, lt_scalar_i64(1)), LT_UINT8);
  ck_assert_int_eq(sum_dtype(LT_BOOL, lt_scalar_i64(1)), LT_INT64);
  ck_assert_int_eq(sum_dtype(LT_BFLOAT16, lt_scalar_f64(1)), LT_BFLOAT16);
  ck_assert_int_eq(sum_dtype(LT_INT64, lt_scalar_f64(1)), LT_FLOAT32);
  ck_assert_int_eq(sum_dtype(LT_FLOAT64, lt_scalar_complex(0, 1)), LT_COMPLEX128);
  EXPECT(lt_add(VECTOR(LT_FLOAT64, 0), lt_scalar_f64(0.1)), 0.1);
}

SCOPED_TEST(a_weak_integer_that_does_not_fit_compares_but_does_not_add) {
  lt_tensor *x = VECTOR(LT_UINT8, 0, 255), *below = lt_scalar_i64(-1), *above = lt_scalar_i64(256);
  EXPECT(lt_greater(x, below), 1, 1);
  EXPECT(lt_less_equal(above, x), 0, 0);
  EXPECT(lt_equal(x, below), 0, 0);
  EXPECT(lt_clip(x, below, above), 0, 255);
  ck_assert_ptr_null(lt_add(x, above));
  ck_assert_int_eq(lt_last_status(), LT_ERROR_OVERFLOW);
}

SCOPED_TEST(sixteen_bit_floats_are_summed_in_float32) {
  lt_tensor *ones = lt_ones(INTS(4096), LT_BFLOAT16, NULL);
  EXPECT(lt_sum(ones, ALL_AXES, false, LT_DTYPE_DEFAULT), 4096);
  EXPECT(lt_matmul(ones, ones), 4096);
  EXPECT(lt_select(lt_cumulative_sum(ones, 0, false, LT_DTYPE_DEFAULT), 0, -1), 4096);
}

SCOPED_TEST(ops_that_change_nothing_still_copy) {
  lt_tensor *x = lt_reshape(FLOATS(1, 2, 3, 4), INTS(2, 2));
  lt_tensor *copies[] = {
      lt_astype(x, LT_FLOAT32),
      lt_positive(x),
      lt_conj(x),
      lt_clip(x, NULL, NULL),
      lt_tile(x, INTS(1)),
      lt_roll(x, INTS(0), ALL_AXES),
      lt_repeat(x, lt_scalar_i64(1), LT_AXIS_NONE),
      lt_concat(&x, 1, 0),
      lt_pad(x, INTS(0, 0), LT_PAD_MODE_CONSTANT, NULL),
      lt_diff(x, 0, 0, NULL, NULL),
      lt_einsum("ij", &x, 1),
      lt_sum(x, (int64_t[]){0}, 0, false, LT_DTYPE_DEFAULT),
      lt_interpolate(x, INTS(2), NULL, 0, LT_INTERPOLATION_NEAREST, false),
      lt_full(INTS(2, 2), x, LT_DTYPE_DEFAULT, NULL),
  };
  EXPECT_OK(lt_assign(x, lt_scalar_i64(0)));
  for (size_t i = 0; i < COUNT_OF(copies); i++) {
    ck_assert_msg(!lt_tensor_shares_storage(copies[i], x), "copy %zu is a view", i);
    EXPECT(copies[i], 1, 2, 3, 4);
  }
}

SCOPED_TEST(the_parts_of_a_complex_tensor_are_views) {
  lt_tensor *z = lt_complex(FLOATS(1, 2), FLOATS(3, 4));
  EXPECT_OK(lt_negative_inplace(lt_imag(z)));
  EXPECT(z, 1, -3, 2, -4);
}

SCOPED_TEST(one_value_under_a_mask_is_written_without_a_sync) {
  lt_tensor *x = FLOATS(1, 2, 3);
  lt_subscript mask = {LT_SUBSCRIPT_TENSOR, .tensor = lt_greater(x, lt_scalar_i64(1))};
  EXPECT_OK(lt_index_assign(x, &mask, 1, lt_scalar_i64(0)));
  ck_assert(lt_tensor_is_pending(mask.tensor));
  EXPECT(x, 1, 0, 0);
}

SCOPED_TEST(an_empty_mask_fits_any_axis) {
  lt_tensor *x = FLOATS(1, 2, 3);
  lt_subscript mask = {LT_SUBSCRIPT_TENSOR, .tensor = lt_zeros(INTS(0), LT_BOOL, NULL)};
  ck_assert_int_eq(lt_tensor_shape(lt_index(x, &mask, 1))[0], 0);
  EXPECT_OK(lt_index_assign(x, &mask, 1, lt_scalar_i64(0)));
  EXPECT(x, 1, 2, 3);
}

SCOPED_TEST(a_query_that_may_see_nothing_gets_zeros) {
  lt_tensor *x = lt_reshape(FLOATS(1, 2), INTS(2, 1));
  lt_tensor *mask = lt_reshape(VECTOR(LT_BOOL, 0, 0, 0, 1), INTS(2, 2));
  EXPECT(lt_scaled_dot_product_attention(x, x, x, mask, false, NAN), 0, 2);
}

SCOPED_TEST(errors_name_the_op_and_the_shapes) {
  lt_tensor *x = zeros(INTS(2, 3)), *y = zeros(INTS(4));
  EXPECT_ERROR(!lt_add(x, y), LT_ERROR_SHAPE, "lt_add: cannot broadcast [2,3] with [4]");
  EXPECT_ERROR(!lt_matmul(x, x), LT_ERROR_SHAPE, "lt_matmul: cannot multiply [2,3] by [2,3]");
  EXPECT_ERROR(!lt_reshape(x, INTS(4, -1)), LT_ERROR_SHAPE,
               "lt_reshape: cannot reshape [2,3] to [4,-1]");
  EXPECT_ERROR(!lt_view(lt_matrix_transpose(x), INTS(6)), LT_ERROR_SHAPE,
               "lt_view: [3,2] with strides [1,3] cannot become [6] without a copy");
  EXPECT_ERROR(!lt_concat((lt_tensor *[]){x, y}, 2, 0), LT_ERROR_SHAPE,
               "lt_concat: cannot join [2,3] with [4] along axis 0");
  EXPECT_ERROR(!lt_softmax(x, 2), LT_ERROR_AXIS, "lt_softmax: axis 2 is out of range for [2,3]");
  EXPECT_ERROR(!lt_max(x, INTS(1, -1), false), LT_ERROR_ARGUMENT, "lt_max: axis 1 is repeated");
  EXPECT_ERROR(!lt_select(y, 0, -5), LT_ERROR_INDEX,
               "lt_select: index -5 is out of range for an extent of 4");
  EXPECT_ERROR(!lt_layer_norm(x, -1, y, NULL, 0), LT_ERROR_SHAPE,
               "lt_layer_norm: `weight` is [4], and should be [3]");
  EXPECT_ERROR(!lt_bitwise_and(x, x), LT_ERROR_DTYPE, "lt_bitwise_and: does not take float32");
  EXPECT_ERROR(!lt_add(sample_tensor(NULL, 0, LT_INT8), sample_tensor(NULL, 0, LT_UINT64)),
               LT_ERROR_DTYPE, "lt_add: no dtype holds both int8 and uint64");
  EXPECT_ERROR(lt_add_inplace(zeros(INTS(3)), x), LT_ERROR_SHAPE,
               "lt_add_inplace: the result is [2,3], and cannot replace [3]");
}

static const char *const bad_equations[] = {
    "",        "ij",        "ij,jk,",    "ij,jk,kl",  "ijk,jk",    "i,jk",
    "ij,j1",   "ij,jk->l",  "ij,jk->ii", "ij,jk->i,", "ij,jk->->", "ij,jk-",
    "..ij,jk", "......,jk", "ii,jk",     "ij,ki",     "ij,jk>ik",  "ij,jk->\xff",
};

TEST_EACH(einsum_refuses_a_bad_equation, COUNT_OF(bad_equations)) {
  lt_scope_begin();
  lt_tensor *operands[] = {zeros(INTS(2, 3)), zeros(INTS(3, 4))};
  ck_assert_ptr_nonnull(lt_einsum("i j, jk -> ik", operands, 2));
  ck_assert_ptr_null(lt_einsum(bad_equations[_i], operands, 2));
  lt_scope_end();
}

TEST(the_limits_of_dtypes_are_those_of_the_c_types) {
  lt_float_info real = {sizeof real};
  EXPECT_OK(lt_finfo(LT_COMPLEX64, &real));
  ck_assert(real.dtype == LT_FLOAT32 && real.bits == 32 && real.eps == FLT_EPSILON);
  EXPECT_OK(lt_finfo(LT_FLOAT16, &real));
  ck_assert(real.min == -65504);
  lt_integer_info whole = {sizeof whole};
  EXPECT_OK(lt_iinfo(LT_INT64, &whole));
  ck_assert(whole.min == INT64_MIN && whole.max == INT64_MAX);
  EXPECT_ERROR(lt_iinfo(LT_BOOL, &whole), LT_ERROR_DTYPE, "lt_iinfo: does not take bool");
  ck_assert_int_eq(lt_finfo(LT_FLOAT32, &(lt_float_info){0}), LT_ERROR_ARGUMENT);
}

TEST(shapes_broadcast_without_tensors) {
  int64_t shape[LT_MAX_RANK];
  size_t rank;
  EXPECT_OK(lt_broadcast_shapes(INTS(3, 1), INTS(2, 1, 0), shape, &rank));
  ck_assert(rank == 3 && shape[0] == 2 && shape[1] == 3 && shape[2] == 0);
  EXPECT_ERROR(lt_broadcast_shapes(INTS(3), INTS(2), shape, &rank), LT_ERROR_SHAPE,
               "lt_broadcast_shapes: cannot broadcast [3] with [2]");
}
