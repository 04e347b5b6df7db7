/* The sweep itself, and the rules of calls. */
#include "gradient/sweep.h"

#include "graph/scope.h"
#include "support/cancellation.h"

lt_status sweep_begin(Sweep *sweep, const Trace *trace) {
  sweep->values = (Retrace){trace, memory_allocate_zeroed((size_t)trace->count, sizeof(Node *))};
  sweep->cotangents = memory_allocate_zeroed((size_t)trace->count, sizeof(Cotangent));
  return sweep->values.values && sweep->cotangents ? LT_OK : LT_ERROR_MEMORY;
}

void sweep_end(Sweep *sweep) {
  int32_t count = sweep->values.trace->count;
  for (int32_t place = 0; sweep->cotangents && place < count; place++)
    cotangent_clear(&sweep->cotangents[place]);
  memory_free(sweep->cotangents);
  node_release_array(sweep->values.values, sweep->values.values ? (size_t)count : 0);
}

/* A new reference. */
static Node *node_at(const Sweep *sweep, int32_t place) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  if (entry->is_derived && !sweep->values.values[place]) {
    for (int i = 0; i < prim_table[entry->prim].operand_count; i++) {
      Node *operand = node_at(sweep, entry->operands[i]);
      if (!operand) return NULL;
      node_release(operand);
    }
    if (retrace_range(&sweep->values, thread_current, place, place + 1) != LT_OK) return NULL;
  }
  return node_retain(retrace_value(&sweep->values, place));
}

lt_tensor *sweep_value(const Sweep *sweep, int32_t place) {
  return scope_adopt(tensor_from_node(node_at(sweep, place)));
}

static lt_status pull_primitive(Sweep *sweep, int32_t place) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  TRACK_UNCOUNTED(entry->node->op, entry->node->device);
  lt_tensor *cotangent = cotangent_take(sweep, place);
  bool is_good =
      cotangent && (prim_is_elementwise(entry->prim)     ? pull_elementwise
                    : prim_works_along_axes(entry->prim) ? pull_along_axes
                                                         : pull_movement)(sweep, place, cotangent);
  return is_good ? op_return_status(LT_OK) : error_status();
}

/* What a call's rule is given: a value for each port, and then these. */
typedef struct Exchange {
  lt_tensor **values, **cotangents, **gradients;
} Exchange;

static lt_status prepare(Sweep *sweep, const TapeEntry *entry, const Exchange *exchange) {
  const Call *call = entry->call;
  for (int32_t i = 0; i < call_port_count(call); i++) {
    if (entry->ports[i] == NO_PLACE) continue;
    Node *node = node_at(sweep, entry->ports[i]);
    if (!(exchange->values[i] = scope_adopt(port_tensor(&call->ports[i], node))))
      return error_status();
    int32_t output = i - call_first_output(call);
    if (output >= 0 && !(exchange->cotangents[output] =
                             cotangent_take_as(sweep, entry->ports[i], &call->ports[i])))
      return error_status();
  }
  return LT_OK;
}

static lt_status distribute(Sweep *sweep, const TapeEntry *entry, const Exchange *exchange) {
  for (int32_t i = 0; i < entry->call->counts.inputs; i++) {
    lt_tensor *gradient = exchange->gradients[i];
    if (!gradient || !sweep_varies(sweep, entry->ports[i])) continue;
    if (!op_accept_list(&gradient, 1) ||
        !cotangent_add_as(sweep, entry->ports[i], &entry->call->ports[i], gradient))
      return error_status();
  }
  return LT_OK;
}

static const Node *first_output(const Sweep *sweep, const TapeEntry *entry) {
  return sweep_entry(sweep, entry->ports[call_first_output(entry->call)])->node;
}

static lt_status pull_own_call(Sweep *sweep, const TapeEntry *entry, const Exchange *exchange) {
  const lt_custom_op *op = &entry->call->op;
  TRACK_UNCOUNTED(first_output(sweep, entry)->op, first_output(sweep, entry)->device);
  if (prepare(sweep, entry, exchange) != LT_OK ||
      op->gradient(op->context, exchange->values, exchange->cotangents, exchange->gradients))
    return error_status();
  return op_return_status(distribute(sweep, entry, exchange));
}

/* The handles outlive the frame. */
static lt_status prepare_for_host(Sweep *sweep, const TapeEntry *entry, const Exchange *exchange) {
  TRACK_UNCOUNTED("pullback_run", first_output(sweep, entry)->device);
  lt_status status = prepare(sweep, entry, exchange);
  for (lt_tensor **tensor = exchange->values; tensor < exchange->gradients; tensor++)
    if (*tensor) scope_move(*tensor, NULL);
  return op_return_status(status);
}

static lt_status distribute_from_host(Sweep *sweep, const TapeEntry *entry,
                                      const Exchange *exchange) {
  TRACK_UNCOUNTED("pullback_run", first_output(sweep, entry)->device);
  if (distribute(sweep, entry, exchange) == LT_OK) return op_return_status(LT_OK);
  return error_set(error_status(), "in the gradient of %s: %s", entry->call->op.name,
                   error_message());
}

static lt_status pull_foreign_call(Sweep *sweep, const TapeEntry *entry, const Exchange *exchange) {
  const lt_custom_op *op = &entry->call->op;
  lt_status status = prepare_for_host(sweep, entry, exchange);
  if (status == LT_OK) {
    DEFER_CANCELLATION();
    SavedError earlier;
    error_save(&earlier);
    error_clear();
    status = op->gradient(op->context, exchange->values, exchange->cotangents, exchange->gradients);
    if (status == LT_OK) status = error_status();
    if (status == LT_OK)
      error_restore(&earlier);
    else
      error_set(status, "the gradient of %s failed%s%s", op->name, *error_message() ? ": " : "",
                error_message());
  }
  if (status == LT_OK) status = distribute_from_host(sweep, entry, exchange);
  for (lt_tensor **tensor = exchange->values;
       tensor < exchange->gradients + entry->call->counts.inputs; tensor++)
    tensor_release(*tensor);
  return status;
}

static lt_status pull_call(Sweep *sweep, const TapeEntry *entry) {
  const Call *call = entry->call;
  if (!call->op.gradient)
    return error_set(LT_ERROR_UNSUPPORTED, "%s has no gradient", call->op.name);
  size_t ports = (size_t)call_port_count(call);
  lt_tensor **room = memory_allocate_zeroed(2 * ports, sizeof *room);
  if (!room) return LT_ERROR_MEMORY;
  Exchange exchange = {room, room + ports, room + ports + call->counts.outputs};
  lt_status status = call->is_foreign ? pull_foreign_call(sweep, entry, &exchange)
                                      : pull_own_call(sweep, entry, &exchange);
  memory_free(room);
  return status;
}

static bool has_work(const Sweep *sweep, int32_t place) {
  const TapeEntry *entry = sweep_entry(sweep, place);
  if (!entry->is_pulled) return false;
  if (entry->kind != ENTRY_CALL) return cotangent_exists(sweep, place);
  for (int32_t i = call_first_output(entry->call); i < call_port_count(entry->call); i++)
    if (cotangent_exists(sweep, entry->ports[i])) return true;
  return false;
}

/* Computes a checkpoint's values again, as far as `last`. Returns where it starts in `*first`. */
static lt_status recompute(Sweep *sweep, Thread *thread, int32_t last, int32_t *first) {
  int32_t segment = sweep_entry(sweep, last)->segment;
  for (*first = last; *first > 0 && sweep_entry(sweep, *first - 1)->segment == segment;)
    --*first;
  return retrace_range(&sweep->values, thread, *first, last + 1);
}

lt_status sweep_run(Sweep *sweep, Thread *thread) {
  int32_t first_recomputed = INT32_MAX;
  for (int32_t place = sweep->values.trace->count - 1; place >= 0; place--) {
    if (!has_work(sweep, place)) continue;
    const TapeEntry *entry = sweep_entry(sweep, place);
    if (entry->segment && place < first_recomputed &&
        recompute(sweep, thread, place, &first_recomputed) != LT_OK)
      return error_status();
    if (entry->kind == ENTRY_CALL ? pull_call(sweep, entry) : pull_primitive(sweep, place))
      return error_status();
  }
  return LT_OK;
}
