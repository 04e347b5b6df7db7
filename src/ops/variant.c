/* The second half of each generated wrapper. It neither counts nor logs. */
#include "ops/variant.h"

#include "ops/op.h"

/* The caller gets a status, so no NULL of this op can reach the next. */
static lt_status pass_on_failure(void) {
  thread_note_failure(false);
  return error_status();
}

lt_status variant_finish_out(const char *function, lt_tensor *result, lt_tensor *out) {
  if (!result) return pass_on_failure();
  bool keeps_earlier_error = !out && error_status() != LT_OK;
  lt_status status = lt_copy_from_and_resize(result, out);
  lt_release(result);
  return status == LT_OK || keeps_earlier_error ? status : error_prefix(function);
}

lt_status variant_finish_inplace(const char *function, lt_tensor *result, lt_tensor *target) {
  if (!result) return pass_on_failure();
  const Layout *from = &result->layout, *to = &target->layout;
  if (shape_equal(from->shape, from->rank, to->shape, to->rank))
    return variant_finish_out(function, result, target);
  error_set(LT_ERROR_SHAPE, "%s: the result is %s, and cannot replace %s", function,
            SHAPE_OF(result), SHAPE_OF(target));
  lt_release(result);
  return LT_ERROR_SHAPE;
}
