/* The debugging switches that look at each op as it is recorded. */
#include "executor/watch.h"

#include "executor/executor.h"
#include "executor/faults.h"
#include "graph/shape.h"
#include "runtime/work.h"
#include "support/error.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char cause[] = "running each op at once";

/* Sets `*position` to that of the first NaN in C order, or to -1. */
static lt_status find_nan(lt_tensor *tensor, int64_t *position) {
  *position = -1;
  if (!dtype_is(tensor->dtype, KIND_FLOAT | KIND_COMPLEX)) return LT_OK;
  lt_dtype part = dtype_part(tensor->dtype);
  int64_t step = dtype_bytes(part), bytes = tensor->size * dtype_bytes(tensor->dtype);
  char *data = memory_allocate((size_t)bytes);
  lt_status status = data ? executor_read(tensor, data, cause, false) : LT_ERROR_MEMORY;
  for (int64_t at = 0; status == LT_OK && at < bytes && *position < 0; at += step) {
    uint64_t bits = 0;
    memcpy(&bits, data + at, (size_t)step);
    if (isnan(scalar_from_bits(bits, part).real)) *position = at / dtype_bytes(tensor->dtype);
  }
  memory_free(data);
  return status;
}

lt_status watch_arguments(Thread *thread, lt_tensor *const *tensors, size_t count) {
  if (thread->capture || !settings_number(SETTING_CHECK_NAN)) return LT_OK;
  for (size_t i = 0; i < count && !thread->was_given_nan; i++) {
    int64_t position;
    if (find_nan(tensors[i], &position) != LT_OK) return error_status();
    thread->was_given_nan = position >= 0;
  }
  return LT_OK;
}

/* A fill holds what the caller asked for, or for an empty tensor anything at all. */
static bool is_fill(const Node *node) {
  return node_prim(node) == PRIM_INPUT || prim_is_fill(node_prim(node));
}

static lt_status refuse_nan(const Thread *thread, lt_tensor *result) {
  int64_t position;
  if (find_nan(result, &position) != LT_OK) return error_status();
  if (position < 0) return LT_OK;
  char labels[LABELS_SUFFIX_CAPACITY];
  labels_write_suffix(&thread->labels, labels);
  return error_set(LT_ERROR_NAN, "produced a NaN, at element %" PRId64 " of its %s %s result%s",
                   position, dtype_name(result->dtype),
                   shape_text(result->layout.shape, result->layout.rank).text, labels);
}

lt_status watch_results(Thread *thread, lt_tensor *const *results, size_t count) {
  if (thread->capture) return LT_OK;
  for (size_t i = 0; i < count; i++) {
    Node *node = results[i]->storage->node;
    bool is_checked =
        settings_number(SETTING_CHECK_NAN) && !thread->was_given_nan && !is_fill(node);
    if (executor_evaluate(&node, 1, cause) != LT_OK || faults_check(node) != LT_OK ||
        (is_checked && refuse_nan(thread, results[i]) != LT_OK))
      return error_status();
  }
  return work_wait_for_own(WORK_FOREVER, NULL);
}

lt_status watch_writes(Thread *thread) {
  if (thread->capture) return LT_OK;
  if (executor_sync(thread, cause) != LT_OK || work_wait_for_own(WORK_FOREVER, NULL) != LT_OK)
    return error_status();
  return faults_report(thread);
}
