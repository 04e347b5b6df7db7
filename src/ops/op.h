/* The frame around each op: its counter, its log line, its errors and its temporaries.
 *
 *   lt_tensor *lt_square(lt_tensor *x) {
 *     TRACK_OP(square, x);
 *     return op_return(lt_multiply(x, x));
 *   }
 *
 * Only the outermost frame counts, logs and names errors, so a lowering may call any public op. It
 * owns every handle made inside it: lowerings never retain or release. Public ops and record_*
 * functions pass NULL on, so a lowering checks only before it looks inside a handle. */
#pragma once

#include "graph/shape.h"
#include "graph/tensor.h"
#include "metrics/counter.h"
#include "ops/record.h"
#include "support/error.h"

typedef struct OpInfo {
  const char *name; /* "add" */
  Counter counter;  /* "lt::add" */
  bool gives_tensor;
} OpInfo;

typedef struct OpFrame {
  Thread *thread;        /* NULL once the frame is closed, or if it could not be opened */
  uint64_t first_serial; /* of the handles made inside it */
  bool is_ready, gives_tensor;
} OpFrame;

OpFrame op_open(OpInfo *op, lt_tensor *const *tensors, size_t count);
void op_abandon(OpFrame *frame);

static inline void op_close(OpFrame *frame) {
  if (frame->thread) op_abandon(frame);
}

#define OP_OPEN(name, gives_tensor, ...)                                                           \
  static OpInfo op_info = {#name, {"lt::" #name}, gives_tensor};                                   \
  lt_tensor *const op_tensors[] = {NULL, __VA_ARGS__};                                             \
  __attribute__((cleanup(op_close))) OpFrame op_frame =                                            \
      op_open(&op_info, op_tensors + 1, sizeof op_tensors / sizeof *op_tensors - 1)

/* Opens the frame. The function returns at once if a listed tensor is NULL or on another device.
 * An op with no tensors writes TRACK_OP(zeros). */
#define TRACK_OP(name, ...)                                                                        \
  OP_OPEN(name, true, __VA_ARGS__);                                                                \
  if (!op_frame.is_ready) return NULL

/* The same in a function that returns a status. */
#define TRACK_OP_STATUS(name, ...)                                                                 \
  OP_OPEN(name, false, __VA_ARGS__);                                                               \
  if (!op_frame.is_ready) return error_status()

/* The same for work on behalf of an op, such as its gradient, which is neither counted nor logged.
 * `name` lives for good, and `device` may be NULL. */
#define TRACK_UNCOUNTED(name, device)                                                              \
  __attribute__((cleanup(op_close))) OpFrame op_frame = op_open_uncounted(name, device)

OpFrame op_open_uncounted(const char *name, lt_device *device);

/* Check further tensors as TRACK_OP does: a list, or one that may be left out. False on failure. */
bool op_accept_list(lt_tensor *const *tensors, size_t count);
bool op_accept_optional(lt_tensor *tensor);

/* Every way out of a frame that succeeds goes through one of these three. Any other way is a
 * failure, and the outermost frame puts "lt_<op>: " before the thread's message.
 *
 * A result is a view only if it is one of a tensor from outside the frame. An argument that is
 * returned as it is, or a view of a temporary, becomes a plain tensor with a storage of its own. */
#define op_return(result) op_finish(&op_frame, result)
#define op_return_status(status) op_finish_status(&op_frame, status)
/* Replaces each of `count` distinct results in place, and yields a status. On failure all become
 * NULL. */
#define op_return_many(results, count) op_finish_many(&op_frame, results, count)
/* The same for an array of results, which then go to the places that follow it. */
#define op_return_each(results, ...)                                                               \
  op_finish_each(&op_frame, results, COUNT_OF(results), (lt_tensor * *[]){__VA_ARGS__})

lt_tensor *op_finish(OpFrame *frame, lt_tensor *result);
lt_status op_finish_status(OpFrame *frame, lt_status status);
lt_status op_finish_many(OpFrame *frame, lt_tensor **results, size_t count);
lt_status op_finish_each(OpFrame *frame, lt_tensor **results, size_t count, lt_tensor ***places);

/* Sets the thread's error, and returns NULL. Where a status is wanted, use error_set. */
lt_tensor *op_fail(lt_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For a message: op_fail(LT_ERROR_SHAPE, "cannot invert %s", SHAPE_OF(x)). */
#define SHAPE_OF(tensor) (shape_text((tensor)->layout.shape, (tensor)->layout.rank).text)

/* Makes `device`, unless it is NULL, the one on which this op's new tensors go. Otherwise that is
 * the device of the op's tensors, or else the default. A creation op calls it first. */
void op_use_device(lt_device *device);

/* That device. NULL on failure. */
lt_device *op_device(void);

/* For an op whose shape depends on data: computes `tensor`, waits, and copies all of it out in C
 * order. It counts as a forced sync, and fails during a capture. */
lt_status op_read(lt_tensor *tensor, void *data);
