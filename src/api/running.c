/* Starting work and waiting for it. */
#include "api/arguments.h"
#include "executor/executor.h"
#include "executor/faults.h"
#include "metrics/counter.h"
#include "runtime/launch.h"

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

static lt_status wait_for_all(int64_t nanoseconds, bool *is_done) {
  lt_status status = launch_wait_all(nanoseconds, is_done);
  return status == LT_OK && *is_done && thread_current ? faults_report(thread_current) : status;
}

lt_status lt_wait(void) {
  pthread_testcancel();
  bool is_done;
  return arguments_name_error(__func__, wait_for_all(LAUNCH_FOREVER, &is_done));
}

static lt_status wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done) {
  if (!is_done) return error_set(LT_ERROR_ARGUMENT, "is_done is NULL");
  *is_done = false;
  if (nanoseconds < 0) return error_set(LT_ERROR_ARGUMENT, "the time is negative");
  if (!tensor) return wait_for_all(nanoseconds, is_done);
  if (tensor->size && executor_start_read(tensor, "a read", false) != LT_OK) return error_status();
  return launch_wait_all(nanoseconds, is_done);
}

lt_status lt_wait_for(lt_tensor *tensor, int64_t nanoseconds, bool *is_done) {
  pthread_testcancel();
  return arguments_name_error(__func__, wait_for(tensor, nanoseconds, is_done));
}
