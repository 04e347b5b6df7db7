/* Reading a tensor's values. */
#include "executor/executor.h"

#include "executor/explain.h"
#include "executor/faults.h"
#include "graph/access.h"
#include "metrics/counter.h"
#include "metrics/log.h"
#include "runtime/transfer.h"
#include "runtime/work.h"
#include "support/error.h"

#include <string.h>

/* A read that takes several timed waits counts once. */
static lt_status start_read(lt_tensor *tensor, const char *cause, bool is_forced,
                            int64_t deadline) {
  static Counter forced_syncs = {"ForcedSyncs"};
  if (tensor_is_weak(tensor)) return LT_OK;
  Thread *thread = thread_get();
  if (!thread) return error_status();
  if (thread->capture)
    return error_set(LT_ERROR_STATE,
                     "cannot read a tensor's values while a program is being captured");
  Node *node = tensor->storage->node;
  if (is_forced || (node_is_pending(node) && thread->interrupted_read != node->serial + 1)) {
    counter_add(&forced_syncs, 1);
    if (log_enabled(LOG_EXPLAIN)) explain_forced_sync(tensor, cause);
  }
  if (executor_evaluate_until(&node, 1, cause, deadline) != LT_OK) return error_status();
  if (node_is_pending(node)) thread->interrupted_read = node->serial + 1;
  return LT_OK;
}

lt_status executor_start_read(lt_tensor *tensor, const char *cause, bool is_forced) {
  return start_read(tensor, cause, is_forced, WORK_FOREVER);
}

lt_status executor_wait_to_read(lt_tensor *tensor, int64_t deadline, bool *is_done) {
  *is_done = tensor_is_weak(tensor) || tensor->size == 0;
  if (*is_done) return LT_OK;
  const Node *node = tensor->storage->node;
  if (start_read(tensor, "a read", false, deadline) != LT_OK) return error_status();
  if (node_is_pending(node)) return LT_OK;
  Ticket ticket = node->buffer ? buffer_awaited(node->buffer, false) : (Ticket){0};
  if (ticket.queues && work_wait_until(node->device, ticket, deadline)) return error_status();
  *is_done = work_is_done(node->device, ticket);
  return LT_OK;
}

Node *executor_contiguous(lt_tensor *tensor, int64_t *offset, const char *cause) {
  bool is_contiguous = layout_is_contiguous(&tensor->layout);
  *offset = is_contiguous ? tensor->layout.offset * dtype_bytes(tensor->dtype) : 0;
  if (thread_current->op_depth == 0) thread_current->op = "to_host";
  Node *node = is_contiguous ? node_retain(tensor->storage->node) : access_read(tensor, NULL);
  if (node && executor_evaluate(&node, 1, cause) == LT_OK && faults_check(node) == LT_OK)
    return node;
  node_release(node);
  return NULL;
}

static void read_weak(const lt_tensor *tensor, char *data) {
  lt_dtype part = dtype_part(tensor->dtype);
  Scalar parts[] = {tensor->scalar, scalar_float(tensor->scalar.imaginary)};
  for (int i = 0; i < (part == tensor->dtype ? 1 : 2); i++) {
    uint64_t bits = 0;
    scalar_to_bits(&parts[i], part, &bits); /* it fits: the dtype was chosen for the value */
    memcpy(data + i * dtype_bytes(part), &bits, (size_t)dtype_bytes(part));
  }
}

lt_status executor_read(lt_tensor *tensor, void *data, const char *cause, bool is_forced) {
  if (tensor_is_weak(tensor)) read_weak(tensor, data);
  if (tensor_is_weak(tensor) || tensor->size == 0) return LT_OK;
  if (executor_start_read(tensor, cause, is_forced) != LT_OK) return error_status();
  int64_t offset;
  Node *node = executor_contiguous(tensor, &offset, cause);
  if (!node) return error_status();
  lt_status status =
      transfer_to_host(node->buffer, offset, data, tensor->size * dtype_bytes(tensor->dtype));
  node_release(node);
  return status;
}
