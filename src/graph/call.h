/* A call on the tape: some values that are to be treated as one op. It has a gradient rule of its
 * own, and for a host step the function that computes it. */
#pragma once

#include "graph/tensor.h"

/* How a node is seen as a tensor. The dtype is 0 for an optional tensor that is absent. */
typedef struct Port {
  lt_dtype dtype;
  int rank;
  int64_t shape[LT_MAX_RANK];
} Port;

typedef struct CallCounts {
  int32_t inputs, saved, outputs;
} CallCounts;

/* It never changes, so tapes and threads share it. */
typedef struct Call {
  References references;
  lt_custom_op op;    /* with its own copy of the name */
  bool is_foreign;    /* the host's: its rule runs outside any op's frame */
  bool keeps_outputs; /* its rule reads them, so they are stored in any case */
  CallCounts counts;
  Port ports[]; /* the inputs, what is saved, and the outputs */
} Call;

static inline int32_t call_first_output(const Call *call) {
  return call->counts.inputs + call->counts.saved;
}

static inline int32_t call_port_count(const Call *call) {
  return call_first_output(call) + call->counts.outputs;
}

/* Its ports are like `tensors`, of which any, or the list, may be NULL. If `context_bytes` is not
 * 0, it has a copy of the context. NULL on failure, after which it has released the context. */
Call *call_create(const lt_custom_op *op, size_t context_bytes, CallCounts counts,
                  lt_tensor *const *tensors);

static inline Call *call_retain(Call *call) {
  references_add(&call->references);
  return call;
}

/* NULL is fine. Hold no lock. */
void call_release(Call *call);

void call_release_context(const lt_custom_op *op);

Port port_of(const lt_tensor *tensor);

/* A new handle, in no scope. It takes over the reference to `node`, as tensor_create does. */
static inline lt_tensor *port_tensor(const Port *port, Node *node) {
  return tensor_create(node, port->dtype, port->shape, port->rank);
}
