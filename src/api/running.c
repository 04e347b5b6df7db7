/* Starting work and waiting for it. */
#include "api/arguments.h"
#include "executor/executor.h"
#include "executor/faults.h"
#include "metrics/counter.h"
#include "runtime/work.h"
#include "support/clock.h"

#include <pthread.h>

static bool is_capturing(void) {
  return thread_current && thread_current->capture;
}

lt_status lt_eval(lt_tensor *const *tensors, size_t count) {
  pthread_testcancel();
  if (arguments_check(__func__, tensors, count) != LT_OK) return error_status();
  if (is_capturing()) return LT_OK;
  Node **roots = arguments_nodes(tensors, &count);
  lt_status status = roots ? executor_evaluate(roots, count, __func__) : LT_ERROR_MEMORY;
  for (size_t i = 0; status == LT_OK && i < count; i++)
    if (roots[i]->buffer) work_adopt(roots[i]->device, buffer_awaited(roots[i]->buffer, false));
  node_release_array(roots, count);
  return arguments_name_error(__func__, status);
}

lt_status lt_sync(void) {
  static Counter steps = {"MarkStep"};
  pthread_testcancel();
  if (is_capturing()) return LT_OK;
  counter_add(&steps, 1);
  return thread_current ? arguments_name_error(__func__, executor_sync(thread_current, __func__))
                        : LT_OK;
}

static lt_status recover(lt_tensor *tensor) {
  if (tensor_is_weak(tensor) || tensor->size == 0) return LT_OK;
  if (executor_start_read(tensor, "lt_recover", false) != LT_OK) return error_status();
  const Node *node = tensor->storage->node;
  SavedError saved;
  error_save(&saved);
  lt_status status = faults_check(node);
  if (status != LT_ERROR_INDEX) return status;
  error_restore(&saved);
  Node *good = node_from_buffer(buffer_retain(node->buffer), node->dtype, node->extents, node->rank,
                                node->device);
  if (good) storage_set(thread_current, tensor->storage, good);
  return good ? LT_OK : error_status();
}

lt_status lt_recover(lt_tensor *tensor) {
  if (arguments_check(__func__, &tensor, 1) != LT_OK) return error_status();
  return arguments_name_error(__func__, recover(tensor));
}

static lt_status wait_for_own(int64_t deadline, bool *is_done) {
  lt_status status = work_wait_for_own(deadline, is_done);
  return status == LT_OK && *is_done && thread_current ? faults_report(thread_current) : status;
}

lt_status lt_wait(void) {
  pthread_testcancel();
  bool is_done;
  return arguments_name_error(__func__, wait_for_own(WORK_FOREVER, &is_done));
}

static lt_status wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done) {
  if (!is_done) return error_set(LT_ERROR_ARGUMENT, "is_done is NULL");
  *is_done = false;
  if (nanoseconds < 0) return error_set(LT_ERROR_ARGUMENT, "the time is negative");
  int64_t deadline;
  if (__builtin_add_overflow(clock_now(), nanoseconds, &deadline)) deadline = WORK_FOREVER;
  if (!tensor) return wait_for_own(deadline, is_done);
  lt_status status = executor_wait_to_read(tensor, deadline, is_done);
  buffer_run_deleters();
  return status;
}

lt_status lt_wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done) {
  pthread_testcancel();
  return arguments_name_error(__func__, wait_for(tensor, nanoseconds, is_done));
}
