/* Differentiating a function: its stand-ins, its pullback, and its checkpoints. */
#include "api/arguments.h"
#include "gradient/sweep.h"
#include "graph/access.h"
#include "graph/scope.h"

#include <string.h>

enum { MAX_TENSORS = 1 << 20 }; /* among the arguments, or the results */

struct lt_pullback {
  Trace *trace;
  Call *arguments, *results; /* for their ports */
  lt_device **devices;       /* of the arguments */
  int32_t *leaves;           /* their places */
};

static Call *describe(lt_tensor *const *tensors, size_t count) {
  if (count > MAX_TENSORS) {
    error_set(LT_ERROR_LIMIT, "%zu tensors are past the limit of %d", count, MAX_TENSORS);
    return NULL;
  }
  return call_create(&(lt_custom_op){.name = ""}, 0, (CallCounts){(int32_t)count}, tensors);
}

/* The tape ends with its last level, unless it is a capture's. */
static void end_level(Thread *thread) {
  Tape *tape = thread->tape;
  if (tape->level) tape_end_level(tape);
  if (tape->level || tape->is_of_capture) return;
  thread->tape = NULL;
  tape_free(tape);
}

static lt_status make_leaf(Tape *tape, lt_tensor *argument, size_t index, lt_tensor **stand_in) {
  TRACK_UNCOUNTED("grad_begin", argument->device);
  if (!dtype_is(argument->dtype, KINDS_INEXACT))
    return error_set(LT_ERROR_DTYPE, "argument %zu is %s, and only floats have gradients", index,
                     dtype_name(argument->dtype));
  Node *leaf = op_device() ? build_boundary(access_read_flat(argument, op_device())) : NULL;
  *stand_in = port_tensor(&tape->level->leaves->ports[index], leaf);
  if (!leaf || !*stand_in || !tape_enter(tape, leaf)) return error_status();
  tape->level->places[index] = leaf->tape_place;
  return op_return_status(LT_OK);
}

static bool begin_level(Thread *thread, lt_tensor *const *arguments, size_t count) {
  if (!thread->tape && !(thread->tape = memory_allocate_zeroed(1, sizeof(Tape)))) return false;
  Tape *tape = thread->tape;
  Call *leaves = describe(arguments, count);
  Level *level = leaves ? memory_allocate(sizeof *level + count * sizeof *level->places) : NULL;
  if (level) {
    *level = (Level){tape->level, tape->segments, tape->checkpoint_depth, leaves};
    tape->level = level;
    return true;
  }
  call_release(leaves);
  if (!tape->level) end_level(thread);
  return false;
}

/* Gives the caller all of some new handles, or after a failure none. It frees `made`. */
static lt_status hand_over(lt_status status, lt_tensor **made, size_t count, lt_tensor **results) {
  for (size_t i = 0; i < count; i++) {
    if (status == LT_OK)
      results[i] = scope_adopt(made[i]);
    else
      tensor_release(made[i]);
  }
  memory_free(made);
  return status;
}

static lt_status begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins) {
  if (count && !stand_ins)
    return error_set(LT_ERROR_ARGUMENT, "the list for the stand-ins is NULL");
  Thread *thread = thread_get();
  if (!thread || !begin_level(thread, arguments, count)) return error_status();
  lt_tensor **made = memory_allocate_zeroed(count, sizeof *made);
  lt_status status = made ? LT_OK : LT_ERROR_MEMORY;
  for (size_t i = 0; i < count && status == LT_OK; i++)
    status = make_leaf(thread->tape, arguments[i], i, &made[i]);
  if (status != LT_OK) end_level(thread);
  return hand_over(status, made, made ? count : 0, stand_ins);
}

lt_status lt_grad_begin(lt_tensor *const *arguments, size_t count, lt_tensor **stand_ins) {
  if (arguments_check(__func__, arguments, count) != LT_OK) return error_status();
  return arguments_name_error(__func__, begin(arguments, count, stand_ins));
}

static lt_status take_trace(Tape *tape, lt_tensor *const *results, size_t count, Trace **trace) {
  TRACK_UNCOUNTED("grad_end", NULL);
  Node **nodes = memory_allocate_zeroed(count, sizeof *nodes);
  if (!nodes) return LT_ERROR_MEMORY;
  bool is_good = true;
  for (size_t i = 0; i < count && is_good; i++) {
    lt_device *device = results[i]->device ? results[i]->device : op_device();
    is_good = device && (nodes[i] = access_read_flat(results[i], device));
  }
  *trace = is_good ? trace_for_gradient(tape, nodes, (int32_t)count) : NULL;
  node_release_array(nodes, count);
  return *trace ? op_return_status(LT_OK) : error_status();
}

static lt_status fill(lt_pullback *pullback, Tape *tape, lt_tensor *const *results, size_t count) {
  const Level *level = tape->level;
  size_t leaf_count = (size_t)level->leaves->counts.inputs;
  pullback->arguments = call_retain(level->leaves);
  if (!(pullback->results = describe(results, count)) ||
      !(pullback->leaves = memory_resize(NULL, leaf_count, sizeof(int32_t))) ||
      !(pullback->devices = memory_resize(NULL, leaf_count, sizeof(lt_device *))))
    return error_status();
  for (size_t i = 0; i < leaf_count; i++) {
    pullback->leaves[i] = level->places[i];
    pullback->devices[i] = tape->entries[level->places[i]].node->device;
  }
  return take_trace(tape, results, count, &pullback->trace);
}

static lt_pullback *end(const char *name, lt_tensor *const *results, size_t count) {
  Thread *thread = thread_current;
  lt_status status = arguments_check(name, results, count);
  lt_pullback *pullback = NULL;
  if (thread && thread->tape && thread->tape->level) {
    if (status == LT_OK) pullback = memory_allocate_zeroed(1, sizeof *pullback);
    status = pullback ? fill(pullback, thread->tape, results, count) : error_status();
    end_level(thread);
  } else if (status == LT_OK) {
    status = error_set(LT_ERROR_STATE, "no lt_grad_begin is open on this thread, in this capture");
  }
  if (arguments_name_error(name, status) == LT_OK) return pullback;
  lt_pullback_release(pullback);
  return NULL;
}

lt_pullback *lt_grad_end(lt_tensor *const *results, size_t count) {
  return end(__func__, results, count);
}

void lt_pullback_release(lt_pullback *pullback) {
  if (!pullback) return;
  trace_free(pullback->trace);
  call_release(pullback->arguments);
  call_release(pullback->results);
  memory_free(pullback->devices);
  memory_free(pullback->leaves);
  memory_free(pullback);
}

static lt_status seed(Sweep *sweep, const lt_pullback *pullback, size_t index, lt_tensor *given) {
  const Port *port = &pullback->results->ports[index];
  int32_t place = pullback->trace->results[index];
  TRACK_UNCOUNTED("pullback_run",
                  place == NO_PLACE ? NULL : sweep_entry(sweep, place)->node->device);
  if (!op_accept_list(&given, 1)) return error_status();
  if (!tensor_is_weak(given) &&
      !shape_equal(given->layout.shape, given->layout.rank, port->shape, port->rank))
    return error_set(LT_ERROR_SHAPE, "cotangent %zu is %s, and its result %s", index,
                     SHAPE_OF(given), shape_text(port->shape, port->rank).text);
  if (place == NO_PLACE) return op_return_status(LT_OK);
  given = record_broadcast(converted(given, port->dtype), port->shape, port->rank);
  return given && cotangent_add_as(sweep, place, port, given) ? op_return_status(LT_OK)
                                                              : error_status();
}

static lt_status harvest(Sweep *sweep, const lt_pullback *pullback, size_t index,
                         lt_tensor **gradient) {
  TRACK_UNCOUNTED("pullback_run", pullback->devices[index]);
  *gradient = cotangent_take_as(sweep, pullback->leaves[index], &pullback->arguments->ports[index]);
  if (!*gradient) return error_status();
  scope_move(*gradient, NULL);
  storage_enlist(thread_current, (*gradient)->storage);
  return op_return_status(LT_OK);
}

static lt_status run(const lt_pullback *pullback, lt_tensor *const *cotangents, size_t count,
                     lt_tensor **gradients, size_t gradient_count) {
  int32_t results = pullback->results->counts.inputs, leaves = pullback->arguments->counts.inputs;
  if (count != (size_t)results || gradient_count != (size_t)leaves)
    return error_set(LT_ERROR_ARGUMENT,
                     "the function has %d results and %d arguments, not %zu and %zu", results,
                     leaves, count, gradient_count);
  if (leaves && !gradients)
    return error_set(LT_ERROR_ARGUMENT, "the list for the gradients is NULL");
  Thread *thread = thread_get();
  lt_tensor **made = thread ? memory_allocate_zeroed(gradient_count, sizeof *made) : NULL;
  if (!made) return error_status();
  Sweep sweep = {0};
  thread->sweeps++;
  lt_status status = sweep_begin(&sweep, pullback->trace);
  for (size_t i = 0; i < count && status == LT_OK; i++)
    status = seed(&sweep, pullback, i, cotangents[i]);
  if (status == LT_OK) status = sweep_run(&sweep, thread);
  for (size_t i = 0; i < gradient_count && status == LT_OK; i++)
    status = harvest(&sweep, pullback, i, &made[i]);
  sweep_end(&sweep);
  thread->sweeps--;
  return hand_over(status, made, gradient_count, gradients);
}

lt_status lt_pullback_run(const lt_pullback *pullback, lt_tensor *const *cotangents,
                          size_t cotangent_count, lt_tensor **gradients, size_t gradient_count) {
  if (!pullback) return error_null_handle(__func__, "the pullback");
  if (arguments_check(__func__, cotangents, cotangent_count) != LT_OK) return error_status();
  return arguments_name_error(
      __func__, run(pullback, cotangents, cotangent_count, gradients, gradient_count));
}

lt_status lt_gradients(lt_tensor *loss, lt_tensor **gradients, size_t count) {
  lt_pullback *pullback = end(__func__, &loss, 1);
  if (!pullback) return error_status();
  lt_status status = LT_OK;
  if (loss->layout.rank || !dtype_is(loss->dtype, KIND_FLOAT))
    status = error_set(loss->layout.rank ? LT_ERROR_SHAPE : LT_ERROR_DTYPE,
                       "the loss is %s %s, and should be one float with no axes",
                       dtype_name(loss->dtype), SHAPE_OF(loss));
  lt_tensor *one = status == LT_OK ? tensor_create_weak(scalar_int(1)) : NULL;
  if (one) one->is_constant = true;
  status = one ? run(pullback, &one, 1, gradients, count) : error_status();
  tensor_release(one);
  lt_pullback_release(pullback);
  return arguments_name_error(__func__, status);
}

void lt_checkpoint_begin(void) {
  if (thread_current && thread_current->tape) tape_begin_checkpoint(thread_current->tape);
}

void lt_checkpoint_end(void) {
  if (thread_current && thread_current->tape) tape_end_checkpoint(thread_current->tape);
}
