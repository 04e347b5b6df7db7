/* What callers can ask about dtypes and shapes, with no tensor as the result. */
#include "ops/promote.h"

#include <float.h>
#include <string.h>

static bool check_result(const void *result) {
  return check_list("result", result, 1, 1);
}

static bool find_result_type(lt_tensor *const *tensors, size_t tensor_count, const lt_dtype *dtypes,
                             size_t dtype_count, lt_dtype *result) {
  if (!check_result(result) || !check_list("tensors", tensors, tensor_count, SIZE_MAX) ||
      !check_list("dtypes", dtypes, dtype_count, SIZE_MAX) ||
      !REQUIRE(tensor_count || dtype_count, LT_ERROR_ARGUMENT, "needs a tensor or a dtype"))
    return false;
  lt_dtype strong = LT_DTYPE_DEFAULT, weak = LT_DTYPE_DEFAULT;
  for (size_t i = 0; i < dtype_count; i++) {
    lt_dtype dtype = dtypes[i];
    if (!check_dtype(&dtype, LT_DTYPE_DEFAULT, KINDS_ALL)) return false;
    if (!(strong = promote_dtypes(strong, dtype))) return false;
  }
  for (size_t i = 0; i < tensor_count; i++) {
    const lt_tensor *x = tensors[i];
    if (!REQUIRE(x, LT_ERROR_ARGUMENT, "tensor %zu is NULL", i)) return false;
    if (tensor_is_weak(x))
      weak = dtype_higher(weak, x->dtype);
    else if (!(strong = promote_dtypes(strong, x->dtype)))
      return false;
  }
  *result = promote_with_weak(strong, weak);
  return true;
}

lt_status lt_result_type(lt_tensor *const *tensors, size_t tensor_count, const lt_dtype *dtypes,
                         size_t dtype_count, lt_dtype *result) {
  bool is_found = find_result_type(tensors, tensor_count, dtypes, dtype_count, result);
  return is_found ? LT_OK : error_prefix(__func__);
}

lt_status lt_can_cast(lt_dtype from, lt_dtype to, bool *result) {
  if (!check_result(result) || !check_dtype(&from, LT_DTYPE_DEFAULT, KINDS_ALL) ||
      !check_dtype(&to, LT_DTYPE_DEFAULT, KINDS_ALL))
    return error_prefix(__func__);
  /* These pairs include all that have no promotion, which is an answer here and not an error. */
  bool cannot_hold = (dtype_is(from, KIND_SIGNED) && dtype_is(to, KIND_UNSIGNED)) ||
                     (from == LT_UINT64 && dtype_is(to, KIND_SIGNED));
  *result = !cannot_hold && promote_dtypes(from, to) == to;
  return LT_OK;
}

lt_status lt_broadcast_shapes(const int64_t *a, size_t a_rank, const int64_t *b, size_t b_rank,
                              int64_t *shape, size_t *rank) {
  Layout both = {0};
  if (!check_result(shape) || !check_result(rank) || shape_check(a, a_rank, LT_BOOL) ||
      shape_check(b, b_rank, LT_BOOL) || shape_broadcast(both.shape, &both.rank, a, (int)a_rank) ||
      shape_broadcast(both.shape, &both.rank, b, (int)b_rank))
    return error_prefix(__func__);
  *rank = (size_t)both.rank;
  memcpy(shape, both.shape, *rank * sizeof *shape);
  return LT_OK;
}

static bool check_struct_size(size_t size, size_t needed) {
  return REQUIRE(size >= needed, LT_ERROR_ARGUMENT, "the struct's size is %zu, and should be %zu",
                 size, needed);
}

lt_status lt_finfo(lt_dtype dtype, lt_float_info *info) {
  static const struct {
    double eps, max, smallest_normal;
  } limits[DTYPE_COUNT] = {
      [LT_FLOAT16] = {0x1p-10, 0x1.ffcp15, 0x1p-14},
      [LT_BFLOAT16] = {0x1p-7, 0x1.fep127, 0x1p-126},
      [LT_FLOAT32] = {FLT_EPSILON, FLT_MAX, FLT_MIN},
      [LT_FLOAT64] = {DBL_EPSILON, DBL_MAX, DBL_MIN},
  };
  if (!check_result(info) || !check_struct_size(info->size, sizeof *info) ||
      !check_dtype(&dtype, LT_DTYPE_DEFAULT, KINDS_INEXACT))
    return error_prefix(__func__);
  lt_dtype part = promote_to_part(dtype);
  *info = (lt_float_info){.size = info->size,
                          .dtype = part,
                          .bits = (int32_t)(8 * dtype_bytes(part)),
                          .eps = limits[part].eps,
                          .max = limits[part].max,
                          .min = -limits[part].max,
                          .smallest_normal = limits[part].smallest_normal};
  return LT_OK;
}

lt_status lt_iinfo(lt_dtype dtype, lt_integer_info *info) {
  if (!check_result(info) || !check_struct_size(info->size, sizeof *info) ||
      !check_dtype(&dtype, LT_DTYPE_DEFAULT, KIND_INTEGER))
    return error_prefix(__func__);
  IntegerRange range = promote_integer_range(dtype);
  *info = (lt_integer_info){.size = info->size,
                            .dtype = dtype,
                            .bits = (int32_t)(8 * dtype_bytes(dtype)),
                            .min = range.min,
                            .max = range.max};
  return LT_OK;
}
