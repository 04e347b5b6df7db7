/* Checks of the arguments that many ops share. */
#include "ops/arguments.h"

#include "ops/view.h"

#include <inttypes.h>

bool check_kind(lt_dtype dtype, unsigned kinds) {
  return REQUIRE(dtype_is(dtype, kinds), LT_ERROR_DTYPE, "does not take %s", dtype_name(dtype));
}

bool check_dtype(lt_dtype *dtype, lt_dtype fallback, unsigned kinds) {
  if (*dtype == LT_DTYPE_DEFAULT) *dtype = fallback;
  return REQUIRE(dtype_is_valid(*dtype), LT_ERROR_DTYPE, "%d is not a dtype", (int)*dtype) &&
         check_kind(*dtype, kinds);
}

bool check_min_rank(const lt_tensor *x, int rank) {
  return REQUIRE(x->layout.rank >= rank, LT_ERROR_SHAPE, "needs a rank of at least %d, not %s",
                 rank, SHAPE_OF(x));
}

bool check_result_rank(size_t rank) {
  return REQUIRE(rank <= LT_MAX_RANK, LT_ERROR_LIMIT, "needs %zu axes, and the limit is %d", rank,
                 LT_MAX_RANK);
}

bool check_list(const char *name, const void *items, size_t count, size_t limit) {
  return REQUIRE(items || count == 0, LT_ERROR_ARGUMENT, "`%s` is NULL", name) &&
         REQUIRE(count <= limit, LT_ERROR_ARGUMENT, "`%s` has %zu items, and at most %zu fit", name,
                 count, limit);
}

bool check_results(lt_tensor **results, size_t count, size_t expected) {
  if (!REQUIRE(count == expected, LT_ERROR_ARGUMENT, "gives %zu results, not %zu", expected, count))
    return false;
  if (!REQUIRE(results || count == 0, LT_ERROR_ARGUMENT, "`results` is NULL")) return false;
  for (size_t i = 0; i < count; i++)
    results[i] = NULL;
  return true;
}

bool check_parameter(const char *name, lt_tensor *parameter, const int64_t *shape, int rank) {
  if (!parameter) return op_accept_optional(NULL);
  return op_accept_optional(parameter) && check_kind(parameter->dtype, KINDS_ORDERED) &&
         REQUIRE(shape_equal(parameter->layout.shape, parameter->layout.rank, shape, rank),
                 LT_ERROR_SHAPE, "`%s` is %s, and should be %s", name, SHAPE_OF(parameter),
                 shape_text(shape, rank).text);
}

static bool resolve_axis(int64_t *axis, int rank, const lt_tensor *x) {
  if (!REQUIRE(*axis >= -rank && *axis < rank, LT_ERROR_AXIS,
               "axis %" PRId64 " is out of range for %s", *axis, SHAPE_OF(x)))
    return false;
  if (*axis < 0) *axis += rank;
  return true;
}

bool check_position(const char *name, const lt_tensor *position) {
  return REQUIRE(dtype_is(position->dtype, KIND_INTEGER), LT_ERROR_DTYPE,
                 "%s is %s, and should be an integer", name, dtype_name(position->dtype)) &&
         REQUIRE(position->layout.rank == 0, LT_ERROR_SHAPE, "%s is %s, and should have no axes",
                 name, SHAPE_OF(position));
}

bool check_axis(int64_t *axis, const lt_tensor *x) {
  return resolve_axis(axis, x->layout.rank, x);
}

bool check_axis_or_flatten(int64_t *axis, lt_tensor **x) {
  if (*axis != LT_AXIS_NONE) return check_axis(axis, *x);
  *axis = 0;
  *x = view_flatten(*x);
  return *x != NULL;
}

static bool resolve_axes(const int64_t *axes, size_t count, int rank, const lt_tensor *x,
                         Axes *checked) {
  checked->count = 0;
  checked->mask = 0;
  if (!check_list("axes", axes, count, SIZE_MAX)) return false;
  /* A list that is too long must repeat an axis before it overruns. */
  for (size_t i = 0; i < (axes ? count : (size_t)rank); i++) {
    int64_t axis = axes ? axes[i] : (int64_t)i;
    if (!resolve_axis(&axis, rank, x) ||
        !REQUIRE(!axes_have(checked->mask, (int)axis), LT_ERROR_ARGUMENT, "axis %d is repeated",
                 (int)axis))
      return false;
    checked->list[checked->count++] = (int)axis;
    checked->mask |= 1U << axis;
  }
  return true;
}

bool check_axes(const int64_t *axes, size_t count, const lt_tensor *x, Axes *checked) {
  return resolve_axes(axes, count, x->layout.rank, x, checked);
}

bool check_new_axes(const int64_t *axes, size_t count, const lt_tensor *x, Axes *checked) {
  return check_result_rank(count) && check_result_rank(x->layout.rank + count) &&
         resolve_axes(axes, count, x->layout.rank + (int)count, x, checked);
}

int64_t axes_size(const lt_tensor *x, unsigned mask) {
  int64_t size = 1;
  for (int axis = 0; axis < x->layout.rank; axis++)
    if (axes_have(mask, axis)) size *= x->layout.shape[axis];
  return size;
}

bool check_product(int64_t a, int64_t b, int64_t *product) {
  return REQUIRE(!__builtin_mul_overflow(a, b, product) && *product <= SHAPE_MAX_SIZE,
                 LT_ERROR_LIMIT, "%" PRId64 " times %" PRId64 " elements are too many", a, b);
}
