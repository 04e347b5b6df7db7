/* The host's own ops and gradient rules. */
#include "ops/rule.h"

#include <string.h>

enum { MAX_TENSORS = 1 << 20 }; /* in each list */

/* The inputs, what is saved, and the outputs. */
typedef struct Lists {
  lt_tensor *const *tensors[3];
  size_t counts[3];
} Lists;

/* The op's frame is open. It returns a new array, or NULL. */
static lt_tensor **join(const Lists *lists, lt_tensor **results) {
  size_t count = 0;
  for (int i = 0; i < 3; i++) {
    if (!REQUIRE(lists->counts[i] <= MAX_TENSORS, LT_ERROR_LIMIT,
                 "%zu tensors are past the limit of %d", lists->counts[i], MAX_TENSORS) ||
        !op_accept_list(lists->tensors[i], lists->counts[i]))
      return NULL;
    count += lists->counts[i];
  }
  if (!REQUIRE(results && lists->counts[2], LT_ERROR_ARGUMENT, "it needs at least one result"))
    return NULL;
  lt_tensor **values = memory_resize(NULL, count, sizeof *values), **at = values;
  for (int i = 0; values && i < 3; i++)
    for (size_t k = 0; k < lists->counts[i]; k++)
      *at++ = lists->tensors[i][k];
  return values;
}

/* It takes over the op's context, also on failure. */
static lt_status record_custom(const lt_custom_op *given, bool is_step, const Lists *lists,
                               lt_tensor **results) {
  if (!given || given->size < sizeof *given)
    return error_set(LT_ERROR_ARGUMENT, "the op is NULL, or its size is not set");
  lt_custom_op op = *given;
  if (!is_step) op.compute = NULL;
  bool is_whole = REQUIRE(op.name, LT_ERROR_ARGUMENT, "the op has no name") &&
                  REQUIRE(op.compute || !is_step, LT_ERROR_ARGUMENT, "the op has no function");
  lt_tensor **values = is_whole ? join(lists, results) : NULL;
  if (!values) {
    call_release_context(&op);
    return error_status();
  }
  const size_t *counts = lists->counts;
  Call *call = call_create(
      &op, 0, (CallCounts){(int32_t)counts[0], (int32_t)counts[1], (int32_t)counts[2]}, values);
  if (call) call->is_foreign = true;
  lt_status status =
      !call ? error_status() : (is_step ? rule_run_step : rule_enclose)(call, values);
  if (status == LT_OK) memcpy(results, values + counts[0] + counts[1], counts[2] * sizeof *results);
  call_release(call);
  memory_free(values);
  return status;
}

lt_status lt_custom_gradient(const lt_custom_op *op, lt_tensor *const *inputs, size_t input_count,
                             lt_tensor *const *saved, size_t saved_count, lt_tensor *const *outputs,
                             size_t count, lt_tensor **results) {
  TRACK_OP_STATUS(custom_gradient);
  Lists lists = {{inputs, saved, outputs}, {input_count, saved_count, count}};
  return record_custom(op, false, &lists, results) ? error_status()
                                                   : op_return_many(results, count);
}

lt_status lt_host_step(const lt_custom_op *op, lt_tensor *const *inputs, size_t input_count,
                       lt_tensor *const *like, size_t count, lt_tensor **results) {
  TRACK_OP_STATUS(host_step);
  Lists lists = {{inputs, NULL, like}, {input_count, 0, count}};
  return record_custom(op, true, &lists, results) ? error_status() : op_return_many(results, count);
}
