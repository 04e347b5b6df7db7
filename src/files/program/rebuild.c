/* Records a saved graph. No node is folded, so the graph has the plan that it had. */
#include "files/program/rebuild.h"

#include "graph/build.h"
#include "graph/capture.h"
#include "support/error.h"

#include <string.h>

typedef struct Rebuild {
  Thread *thread;
  const SavedGraph *saved;
  lt_tensor *const *weights;
  lt_device *device;
  lt_tensor **examples, **stand_ins, **results;
  Node **nodes;
} Rebuild;

/* Nodes, plans and errors keep the name of an op for good, so there is room for only so many. */
static const char *lasting_name(const char *op) {
  enum { MOST_NAMES = 512, NAME_CAPACITY = 40 };
  static Lock lock;
  static char names[MOST_NAMES][NAME_CAPACITY];
  static const char fallback[] = "program_run";
  size_t length = op ? strspn(op, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
  if (!length || length >= NAME_CAPACITY || op[length]) return fallback;
  lock_acquire(&lock);
  int i = 0;
  while (i < MOST_NAMES && names[i][0] && strcmp(names[i], op) != 0)
    i++;
  if (i < MOST_NAMES && !names[i][0]) memcpy(names[i], op, length);
  lock_release(&lock);
  return i < MOST_NAMES ? names[i] : fallback;
}

/* The storage of an argument or of state, as the capture sees it. NULL for a plain weight, which is
 * a constant of the program, and on failure. */
static Storage *storage_of(const Rebuild *rebuild, int32_t input) {
  const SavedNode *saved = &rebuild->saved->nodes[input];
  if (saved->argument >= 0) return rebuild->stand_ins[saved->argument]->storage;
  return saved->is_state ? capture_redirect(rebuild->thread, rebuild->weights[input]->storage)
                         : NULL;
}

static bool is_constant(const SavedNode *saved) {
  return saved->weight && !saved->is_state;
}

/* Programs of one file may see a weight in different shapes. */
static Node *read_input(const Rebuild *rebuild, int32_t index) {
  const GraphNode *node = &rebuild->saved->graph.nodes[index];
  const Storage *storage = is_constant(&rebuild->saved->nodes[index])
                               ? rebuild->weights[index]->storage
                               : storage_of(rebuild, index);
  Layout dense = layout_dense(node->shape, node->rank);
  return storage ? build_view(node_retain(storage->node), &dense) : NULL;
}

static Node *limit(Prim prim, Node *offsets, int64_t bound) {
  if (!offsets) return NULL;
  Node *bounds = build_source(PRIM_SCALAR, (uint64_t)bound, LT_INT64, offsets->extents,
                              offsets->rank, offsets->device);
  return build_elementwise(prim, 0, LT_INT64, offsets, bounds, NULL);
}

static Node *record_node(const Rebuild *rebuild, int32_t index) {
  const Graph *graph = &rebuild->saved->graph;
  const GraphNode *form = &graph->nodes[index];
  const SavedNode *saved = &rebuild->saved->nodes[index];
  rebuild->thread->op = lasting_name(saved->op);
  if (form->prim == PRIM_INPUT) return read_input(rebuild, index);
  Node *operands[PRIM_MAX_OPERANDS] = {0};
  int count = prim_table[form->prim].operand_count;
  for (int i = 0; i < count; i++)
    operands[i] = node_retain(rebuild->nodes[form->operands[i]]);
  if (saved->needs_bounds) {
    int64_t lowest, highest;
    graph_offset_bounds(graph, form, &lowest, &highest);
    operands[count - 1] =
        limit(PRIM_MINIMUM, limit(PRIM_MAXIMUM, operands[count - 1], lowest), highest);
  }
  Node *node = build_as(graph, form, operands, rebuild->device);
  if (!node) return NULL;
  node->draw = saved->draw;
  if (form->prim != PRIM_CHECK_INDEX ||
      (node->site =
           check_site_restore(node->op, saved->extent, saved->labels ? saved->labels : "")))
    return node;
  node_release(node);
  return NULL;
}

static lt_tensor *make_result(const Rebuild *rebuild, const SavedResult *result) {
  const Form *form = &result->form;
  int32_t value = result->value;
  if (result->input >= 0 && is_constant(&rebuild->saved->nodes[result->input]))
    value = result->input;
  if (!form->is_view)
    return tensor_create(node_retain(rebuild->nodes[value]), form->dtype, form->layout.shape,
                         form->layout.rank);
  lt_tensor *base = value >= 0 ? tensor_from_node(node_retain(rebuild->nodes[value])) : NULL;
  Storage *storage = value >= 0             ? (base ? base->storage : NULL)
                     : result->earlier >= 0 ? rebuild->results[result->earlier]->storage
                                            : storage_of(rebuild, result->input);
  lt_tensor *view = storage ? tensor_create_view(storage, form->dtype, &form->layout) : NULL;
  tensor_release(base);
  return view;
}

static lt_status record(const Rebuild *rebuild) {
  const SavedGraph *saved = rebuild->saved;
  rebuild->thread->capture->draws = saved->draw_count;
  for (int32_t i = 0; i < saved->graph.count; i++)
    if (!(rebuild->nodes[i] = record_node(rebuild, i))) return error_status();
  for (const SavedWrite *write = saved->writes; write < saved->writes + saved->write_count; write++)
    storage_set(rebuild->thread, storage_of(rebuild, write->input),
                node_retain(rebuild->nodes[write->value]));
  for (int32_t i = 0; i < saved->result_count; i++)
    if (!(rebuild->results[i] = make_result(rebuild, &saved->results[i]))) return error_status();
  return LT_OK;
}

/* They have a dtype, a shape and a device, and no memory. */
static lt_status make_examples(const Rebuild *rebuild) {
  for (int32_t i = 0; i < rebuild->saved->argument_count; i++) {
    const Form *form = &rebuild->saved->arguments[i];
    int64_t numbers = shape_size(form->layout.shape, form->layout.rank)
                      << dtype_is(form->dtype, KIND_COMPLEX);
    Node *node = node_from_buffer(NULL, dtype_part(form->dtype), &numbers, 1, rebuild->device);
    rebuild->examples[i] = tensor_create(node, form->dtype, form->layout.shape, form->layout.rank);
    if (!rebuild->examples[i]) return error_status();
  }
  return LT_OK;
}

lt_program *rebuild_program(Thread *thread, const SavedGraph *saved, lt_tensor *const *weights,
                            lt_device *device, PlanSource *source) {
  size_t argument_count = (size_t)saved->argument_count;
  size_t tensor_count = 2 * argument_count + (size_t)saved->result_count;
  lt_tensor **tensors = memory_allocate_zeroed(tensor_count, sizeof *tensors);
  Node **nodes = tensors ? memory_allocate_zeroed((size_t)saved->graph.count, sizeof *nodes) : NULL;
  lt_program *program = NULL;
  if (nodes) {
    Rebuild rebuild = {.thread = thread,
                       .saved = saved,
                       .weights = weights,
                       .device = device,
                       .examples = tensors,
                       .stand_ins = tensors + argument_count,
                       .results = tensors + 2 * argument_count,
                       .nodes = nodes};
    if (make_examples(&rebuild) == LT_OK &&
        program_begin(thread, rebuild.examples, argument_count, rebuild.stand_ins) == LT_OK &&
        record(&rebuild) == LT_OK)
      program = program_make(thread, rebuild.results, (size_t)saved->result_count, source);
    if (program) program->is_loaded = true;
    capture_free(capture_stop(thread));
    node_release_array(nodes, (size_t)saved->graph.count);
  }
  for (size_t i = 0; tensors && i < tensor_count; i++)
    tensor_release(tensors[i]);
  memory_free(tensors);
  return program;
}
