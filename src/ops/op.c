/* The frame around each op. */
#include "ops/op.h"

#include "executor/cut.h"
#include "executor/executor.h"
#include "executor/explain.h"
#include "executor/watch.h"
#include "graph/access.h"
#include "graph/scope.h"
#include "metrics/log.h"

#include <stdio.h>
#include <string.h>

enum { LOG_LINE_CAPACITY = 256, NAME_CAPACITY = 64 };

static void log_op(const OpInfo *op, lt_tensor *const *tensors, size_t count) {
  char line[LOG_LINE_CAPACITY];
  size_t length = (size_t)snprintf(line, sizeof line, "%s", op->name);
  for (size_t i = 0; i < count && length < sizeof line; i++) {
    const lt_tensor *tensor = tensors[i];
    bool is_weak = tensor_is_weak(tensor);
    length += (size_t)snprintf(line + length, sizeof line - length, "%s %s %s", i ? "," : "",
                               is_weak ? "weak" : dtype_name(tensor->dtype),
                               is_weak ? "scalar" : SHAPE_OF(tensor));
  }
  log_line(LOG_OPS, "%s", line);
}

static void name_error(const char *op) {
  char name[NAME_CAPACITY];
  size_t length = (size_t)snprintf(name, sizeof name, "lt_%s", op);
  /* An error of execution already names the op at fault, which may be this one. */
  if (strncmp(error_message(), name, length) != 0 || error_message()[length] != ':')
    error_prefix(name);
}

/* An earlier error is what made the NULL, so it stays as it is. */
static bool refuse_null(Thread *thread) {
  if (error_status() == LT_OK)
    error_set(LT_ERROR_ARGUMENT, "a tensor is NULL");
  else if (thread->op_depth == 1)
    thread->was_given_null = true;
  return false;
}

static inline bool accept(Thread *thread, lt_tensor *const *tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!tensors[i]) return refuse_null(thread);
    lt_device *device = tensors[i]->device;
    if (!device || device == thread->device) continue;
    if (thread->device) {
      error_set(LT_ERROR_ARGUMENT, "the tensors are on two devices, %s and %s",
                device_name(thread->device), device_name(device));
      return false;
    }
    thread->device = device;
  }
  return thread->op_depth > 1 || !watch_is_on() || watch_arguments(thread, tensors, count) == LT_OK;
}

/* Whether it is the outermost. */
static inline bool enter(Thread *thread, const char *name, lt_device *device) {
  if (thread->op_depth++) return false;
  thread->op = name;
  thread->device = device;
  thread->was_given_null = thread->was_given_nan = thread->uses_float64 = false;
  thread->follows_failure = thread->has_just_failed;
  thread->has_just_failed = false;
  return true;
}

OpFrame op_open_uncounted(const char *name, lt_device *device) {
  Thread *thread = thread_current;
  enter(thread, name, device);
  return (OpFrame){thread, thread->serial, true};
}

OpFrame op_open(OpInfo *op, lt_tensor *const *tensors, size_t count) {
  Thread *thread = thread_get();
  if (!thread) {
    name_error(op->name);
    return (OpFrame){0};
  }
  bool is_outermost = enter(thread, op->name, NULL);
  OpFrame frame = {thread, thread->serial, accept(thread, tensors, count), op->gives_tensor};
  if (is_outermost && frame.is_ready) {
    counter_add(&op->counter, 1);
    if (log_enabled(LOG_OPS)) log_op(op, tensors, count);
  }
  return frame;
}

bool op_accept_list(lt_tensor *const *tensors, size_t count) {
  if (!count || tensors) return accept(thread_current, tensors, count);
  error_set(LT_ERROR_ARGUMENT, "the list of tensors is NULL");
  return false;
}

bool op_accept_optional(lt_tensor *tensor) {
  Thread *thread = thread_current;
  bool is_absent = !tensor && !(thread->follows_failure && thread->op_depth == 1);
  return is_absent || accept(thread, &tensor, 1);
}

/* Whether it was the outermost. */
static bool leave(OpFrame *frame) {
  Thread *thread = frame->thread;
  frame->thread = NULL;
  if (--thread->op_depth) return false;
  if (!list_is_empty(&thread->temporaries.tensors)) scope_release_all(&thread->temporaries);
  return true;
}

void op_abandon(OpFrame *frame) {
  Thread *thread = frame->thread;
  if (!leave(frame)) return;
  thread->has_just_failed = frame->gives_tensor;
  if (!thread->was_given_null) name_error(thread->op);
}

static void count_fallback(const Thread *thread) {
  char name[NAME_CAPACITY];
  snprintf(name, sizeof name, "fallback::%s", thread->op);
  Counter *counter = counter_named(name);
  if (counter) counter_add(counter, 1);
  explain_fallback(thread->op, thread->device);
}

static inline void succeed(OpFrame *frame, int64_t size) {
  Thread *thread = frame->thread;
  if (!leave(frame)) return;
  if (thread->uses_float64 && thread->device && !device_target(thread->device)->has_float64)
    count_fallback(thread);
  if (thread->growth.is_cut_due || growth_is_weighing_due(&thread->growth))
    cut_consider(thread, size);
}

static bool was_made_in(const OpFrame *frame, const lt_tensor *tensor) {
  return tensor->serial >= frame->first_serial && tensor->scope == &frame->thread->temporaries;
}

/* Gives a result that would alias something by accident a storage of its own. */
static inline lt_tensor *settle(const OpFrame *frame, lt_tensor *result) {
  if (!result) return NULL;
  if (!tensor_is_weak(result) && was_made_in(frame, result)) {
    const lt_tensor *home = CONTAINER_OF(result->storage, lt_tensor, own);
    if (home == result || !was_made_in(frame, home)) return result;
  }
  return record_cast(result, result->dtype);
}

static inline void hand_over(Thread *thread, lt_tensor *result) {
  scope_move(result, thread->scope);
  if (result->storage == &result->own && !result->own.latch) storage_enlist(thread, &result->own);
}

lt_tensor *op_finish(OpFrame *frame, lt_tensor *result) {
  Thread *thread = frame->thread;
  result = settle(frame, result);
  if (!result) return NULL;
  if (thread->op_depth == 1) {
    if (watch_is_on() && watch_results(thread, &result, 1) != LT_OK) return NULL;
    hand_over(thread, result);
  }
  succeed(frame, result->size);
  return result;
}

lt_status op_finish_status(OpFrame *frame, lt_status status) {
  Thread *thread = frame->thread;
  if (status != LT_OK) return status;
  succeed(frame, 0);
  return thread->op_depth == 0 && watch_is_on() ? watch_writes(thread) : LT_OK;
}

static bool settle_all(const OpFrame *frame, lt_tensor **results, size_t count) {
  for (size_t i = 0; i < count; i++) {
    results[i] = settle(frame, results[i]);
    if (!results[i]) return false;
  }
  return true;
}

lt_status op_finish_many(OpFrame *frame, lt_tensor **results, size_t count) {
  Thread *thread = frame->thread;
  bool is_outermost = thread->op_depth == 1;
  if (!settle_all(frame, results, count) ||
      (is_outermost && watch_is_on() && watch_results(thread, results, count) != LT_OK)) {
    for (size_t i = 0; i < count; i++)
      results[i] = NULL;
    return error_status();
  }
  for (size_t i = 0; is_outermost && i < count; i++)
    hand_over(thread, results[i]);
  succeed(frame, 0);
  return LT_OK;
}

lt_status op_finish_each(OpFrame *frame, lt_tensor **results, size_t count, lt_tensor ***places) {
  lt_status status = op_finish_many(frame, results, count);
  for (size_t i = 0; i < count; i++)
    *places[i] = results[i];
  return status;
}

lt_tensor *op_fail(lt_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error_set_list(status, format, arguments);
  va_end(arguments);
  return NULL;
}

void op_use_device(lt_device *device) {
  if (device) thread_current->device = device;
}

lt_device *op_device(void) {
  Thread *thread = thread_current;
  if (!thread->device) thread->device = device_default();
  return thread->device;
}

lt_status op_read(lt_tensor *tensor, void *data) {
  if (!tensor) return error_status();
  char cause[NAME_CAPACITY];
  snprintf(cause, sizeof cause, "lt_%s", thread_current->op);
  return executor_read(tensor, data, cause, true);
}
