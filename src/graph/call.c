/* The life of a call. */
#include "graph/call.h"

#include "support/cancellation.h"

#include <string.h>

Port port_of(const lt_tensor *tensor) {
  if (!tensor) return (Port){0};
  Port port = {tensor->dtype, tensor->layout.rank};
  memcpy(port.shape, tensor->layout.shape, (size_t)port.rank * sizeof *port.shape);
  return port;
}

void call_release_context(const lt_custom_op *op) {
  if (!op->release) return;
  DEFER_CANCELLATION();
  op->release(op->context);
}

Call *call_create(const lt_custom_op *op, size_t context_bytes, CallCounts counts,
                  lt_tensor *const *tensors) {
  size_t port_count = (size_t)counts.inputs + (size_t)counts.saved + (size_t)counts.outputs;
  size_t name_bytes = strlen(op->name) + 1;
  Call *call =
      memory_allocate(sizeof *call + port_count * sizeof(Port) + context_bytes + name_bytes);
  if (!call) {
    call_release_context(op);
    return NULL;
  }
  *call = (Call){.references = 1, .op = *op, .counts = counts};
  for (size_t i = 0; i < port_count; i++)
    call->ports[i] = port_of(tensors ? tensors[i] : NULL);
  char *rest = (char *)(call->ports + port_count);
  if (context_bytes) call->op.context = memcpy(rest, op->context, context_bytes);
  call->op.name = memcpy(rest + context_bytes, op->name, name_bytes);
  return call;
}

void call_release(Call *call) {
  if (!call || !references_drop(&call->references)) return;
  call_release_context(&call->op);
  memory_free(call);
}
