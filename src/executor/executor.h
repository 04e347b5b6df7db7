/* Turns pending nodes into running work. `cause` names the call, for the explain mode. */
#pragma once

#include "graph/tensor.h"

/* Starts computing those of the nodes that are pending, skipping any NULL. Hold no lock. */
lt_status executor_evaluate(Node *const *roots, size_t count, const char *cause);

/* The same, but at `deadline` (by clock_now) it leaves the rest pending. A compile goes on. */
lt_status executor_evaluate_until(Node *const *roots, size_t count, const char *cause,
                                  int64_t deadline);

/* As executor_evaluate, for the thread's pending storages. */
lt_status executor_sync(Thread *thread, const char *cause);

/* The bytes of the inputs that only these pending nodes keep alive. Hold no lock. */
int64_t executor_held_bytes(Thread *thread, Node *const *roots, size_t count);

/* Fails during a capture. Otherwise starts the tensor's storage, and if that was pending, or with
 * `is_forced` in any case, counts a forced sync. */
lt_status executor_start_read(lt_tensor *tensor, const char *cause, bool is_forced);

/* Starts what a read would, and waits for it until `deadline`. */
lt_status executor_wait_to_read(lt_tensor *tensor, int64_t deadline, bool *is_done);

/* A new reference to a good input that holds the tensor in C order, from `*offset` bytes on. The
 * tensor has been started, and is neither weak nor empty. NULL on failure. */
Node *executor_contiguous(lt_tensor *tensor, int64_t *offset, const char *cause);

/* Computes the tensor, waits, and copies it out in C order. */
lt_status executor_read(lt_tensor *tensor, void *data, const char *cause, bool is_forced);
