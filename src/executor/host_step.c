/* Host steps. On the CPU device the function works on the buffers themselves. */
#include "executor/host_step.h"

#include "executor/executor.h"
#include "executor/faults.h"
#include "graph/capture.h"
#include "graph/tape.h"
#include "metrics/counter.h"
#include "runtime/transfer.h"
#include "support/cancellation.h"
#include "support/error.h"

#include <stdio.h>

enum { NAME_CAPACITY = 256 };

static int64_t port_bytes(const Port *port) {
  return shape_size(port->shape, port->rank) * dtype_bytes(port->dtype);
}

/* It takes over the buffer, which is NULL for a placeholder or an empty tensor. */
static Node *port_node(const Port *port, Buffer *buffer, lt_device *device) {
  Port real = *port;
  if (dtype_is(port->dtype, KIND_COMPLEX)) real.shape[real.rank++] = 2;
  return node_from_buffer(buffer, dtype_part(port->dtype), real.shape, real.rank, device);
}

static lt_status make_placeholders(Capture *capture, const Call *call, Node **nodes,
                                   lt_device *device) {
  capture->has_host_steps = true;
  for (int32_t i = call_first_output(call); i < call_port_count(call); i++) {
    if (!(nodes[i] = port_node(&call->ports[i], NULL, device))) return error_status();
    nodes[i]->attribute = CAPTURE_NO_BINDING;
    nodes[i]->verdict = verdict_retain(&verdict_captured);
  }
  return LT_OK;
}

static lt_status lend_input(Node *node, lt_host_array *array) {
  if (faults_check(node) != LT_OK) return error_status();
  if (!device_is_host(node->device)) {
    array->data = memory_allocate((size_t)node_bytes(node));
    return array->data ? transfer_to_host(node->buffer, 0, array->data, node_bytes(node))
                       : LT_ERROR_MEMORY;
  }
  array->data = node->buffer->address;
  return transfer_to_host(node->buffer, 0, NULL, 0); /* which waits for its last write */
}

static lt_status lend_output(const Port *port, lt_device *device, Node **node,
                             lt_host_array *array) {
  bool is_direct = device_is_host(device) && port_bytes(port);
  Buffer *buffer = is_direct ? transfer_blank(device, port_bytes(port)) : NULL;
  if ((is_direct && !buffer) || !(*node = port_node(port, buffer, device))) return error_status();
  if (!port_bytes(port)) return LT_OK;
  array->data = buffer ? buffer->address : memory_allocate((size_t)port_bytes(port));
  return array->data ? LT_OK : LT_ERROR_MEMORY;
}

static lt_status lend_all(const Call *call, Node **nodes, lt_device *device,
                          lt_host_array *arrays) {
  for (int32_t i = 0; i < call_port_count(call); i++) {
    const Port *port = &call->ports[i];
    arrays[i] = (lt_host_array){NULL, port->dtype, port->shape, (size_t)port->rank};
    if (i >= call_first_output(call) ? lend_output(port, device, &nodes[i], &arrays[i])
                                     : nodes[i]->size && lend_input(nodes[i], &arrays[i]))
      return error_status();
  }
  return LT_OK;
}

static lt_status call_function(const Call *call, const lt_host_array *arrays) {
  DEFER_CANCELLATION();
  char name[NAME_CAPACITY];
  snprintf(name, sizeof name, "fallback::%s", call->op.name);
  Counter *counter = counter_named(name);
  if (counter) counter_add(counter, 1);
  /* The caller's scope must not own what a framework makes for itself meanwhile. */
  Scope *scope = thread_current->scope;
  thread_current->scope = NULL;
  lt_status status = call->op.compute(call->op.context, arrays, arrays + call_first_output(call));
  thread_current->scope = scope;
  if (status == LT_OK || !call->is_foreign) return status;
  return error_set(status, "the host function of %s failed", call->op.name);
}

static lt_status upload(const Call *call, Node **nodes, const lt_host_array *arrays) {
  for (int32_t i = call_first_output(call); i < call_port_count(call); i++) {
    Node *node = nodes[i];
    if (node->size && !node->buffer &&
        !(node->buffer = transfer_from_host(node->device, arrays[i].data, node_bytes(node))))
      return error_status();
  }
  return LT_OK;
}

static lt_status run(const Call *call, Node **nodes, lt_device *device) {
  if (executor_evaluate(nodes, (size_t)call_first_output(call), "a host step") != LT_OK)
    return error_status();
  lt_host_array *arrays = memory_allocate_zeroed((size_t)call_port_count(call), sizeof *arrays);
  if (!arrays) return LT_ERROR_MEMORY;
  lt_status status = lend_all(call, nodes, device, arrays);
  if (status == LT_OK) status = call_function(call, arrays);
  if (status == LT_OK) status = upload(call, nodes, arrays);
  for (int32_t i = 0; !device_is_host(device) && i < call_port_count(call); i++)
    memory_free(arrays[i].data);
  memory_free(arrays);
  return status;
}

static lt_status add_to_tape(Tape *tape, Call *call, Node *const *nodes) {
  bool is_wanted = tape->is_of_capture;
  for (int32_t i = 0; i < call->counts.inputs; i++)
    is_wanted |= tape_find(tape, nodes[i]) != NO_PLACE;
  for (int32_t i = call_first_output(call); is_wanted && i < call_port_count(call); i++)
    if (!tape_enter(tape, nodes[i])) return error_status();
  return !is_wanted || tape_add_call(tape, call, nodes) ? LT_OK : error_status();
}

lt_status host_step_record(Thread *thread, Call *call, Node **nodes, lt_device *device) {
  lt_status status = thread->capture ? make_placeholders(thread->capture, call, nodes, device)
                                     : run(call, nodes, device);
  return status == LT_OK && thread->tape ? add_to_tape(thread->tape, call, nodes) : status;
}
