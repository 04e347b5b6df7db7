/* Puts calls on the tape, from handles. */
#include "ops/rule.h"

#include "executor/host_step.h"
#include "graph/access.h"
#include "graph/scope.h"

enum { MAX_VALUES = 8 }; /* of a composite's rule */

/* A new array with references to the first `count` values, and room for the rest. */
static Node **read_values(const Call *call, lt_tensor *const *values, int32_t count) {
  Node **nodes = memory_allocate_zeroed((size_t)call_port_count(call), sizeof *nodes);
  for (int32_t i = 0; nodes && i < count; i++) {
    if (!values[i] || (nodes[i] = access_read_flat(values[i], op_device()))) continue;
    node_release_array(nodes, (size_t)i);
    return NULL;
  }
  return nodes;
}

static lt_status add_call(Tape *tape, Call *call, lt_tensor *const *values) {
  Node **nodes = read_values(call, values, call_port_count(call));
  if (!nodes) return error_status();
  bool is_good = tape_add_call(tape, call, nodes);
  node_release_array(nodes, (size_t)call_port_count(call));
  return is_good ? LT_OK : error_status();
}

lt_tensor *rule_attach(lt_tensor *result, Rule rule, size_t input_count, lt_tensor *const *values,
                       size_t count) {
  Thread *thread = thread_current;
  if (!thread->tape || !result || !dtype_is(result->dtype, KINDS_INEXACT) || result->size == 0)
    return result;
  bool is_followed = tape_follows(thread->tape, result);
  lt_tensor *all[MAX_VALUES];
  for (size_t i = 0; i < count; i++)
    is_followed |= tape_follows(thread->tape, all[i] = values[i]) && rule.is_firm;
  if (!is_followed) return result;
  if (!(all[count] = tensor_is_whole(result) ? result : detached(result))) return NULL;
  lt_custom_op op = {.name = thread->op, .gradient = rule.pull, .context = (void *)rule.settings};
  CallCounts counts = {(int32_t)input_count, (int32_t)(count - input_count), 1};
  Call *call = call_create(&op, rule.settings_bytes, counts, all);
  if (call) call->keeps_outputs = rule.keeps_result;
  bool is_good =
      call && !(rule.is_firm ? rule_enclose(call, all) : add_call(thread->tape, call, all));
  call_release(call);
  return is_good ? all[count] : NULL;
}

typedef struct Pointwise {
  Slope *slope;
  double parameter;
} Pointwise;

static GRADIENT_RULE(pull_pointwise) {
  const Pointwise *pointwise = context;
  gradients[0] =
      pointwise->slope((SlopePoint){cotangents[0], values[0], values[1], pointwise->parameter});
  return rule_status(gradients, 1);
}

lt_tensor *rule_attach_slope(lt_tensor *y, lt_tensor *x, Slope *slope, double parameter) {
  Pointwise pointwise = {slope, parameter};
  return rule_attach(y, RULE_WITH(pull_pointwise, pointwise), 1, TENSORS(x));
}

lt_tensor *rule_hold_constant(lt_tensor *result) {
  return rule_attach(result, (Rule){0}, 0, NULL, 0);
}

static lt_status adopt_outputs(const Call *call, Node **nodes, lt_tensor **values) {
  for (int32_t i = call_first_output(call); i < call_port_count(call); i++)
    if (!(values[i] = scope_adopt(port_tensor(&call->ports[i], node_retain(nodes[i])))))
      return error_status();
  return LT_OK;
}

static lt_status enclose(Tape *tape, Call *call, Node **nodes) {
  for (int32_t i = call_first_output(call); i < call_port_count(call); i++)
    if (!(nodes[i] = build_boundary(nodes[i])) || !tape_enter(tape, nodes[i]))
      return error_status();
  return tape_add_call(tape, call, nodes) ? LT_OK : error_status();
}

lt_status rule_enclose(Call *call, lt_tensor **values) {
  Tape *tape = thread_current->tape;
  Node **nodes = op_device() ? read_values(call, values, call_port_count(call)) : NULL;
  if (!nodes) return error_status();
  lt_status status = tape ? enclose(tape, call, nodes) : LT_OK;
  if (status == LT_OK) status = adopt_outputs(call, nodes, values);
  node_release_array(nodes, (size_t)call_port_count(call));
  return status;
}

lt_status rule_run_step(Call *call, lt_tensor **values) {
  Node **nodes = op_device() ? read_values(call, values, call_first_output(call)) : NULL;
  if (!nodes) return error_status();
  lt_status status = host_step_record(thread_current, call, nodes, op_device());
  if (status == LT_OK) status = adopt_outputs(call, nodes, values);
  node_release_array(nodes, (size_t)call_port_count(call));
  return status;
}

lt_status rule_status(lt_tensor *const *gradients, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!gradients[i]) return error_status();
  return LT_OK;
}
