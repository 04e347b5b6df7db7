/* Parses a program's JSON, and verifies all of it. */
#include "files/program/graph.h"
#include "graph/shape.h"
#include "ir/verify.h"
#include "support/error.h"

#include <string.h>

enum { MAX_DRAWS = 1 << 24 };

typedef struct Reader {
  Arena *arena;
  SavedGraph saved;
  GraphNode *nodes;
  const char *part; /* these two say what is being read */
  size_t number;
} Reader;

_Noreturn static void refuse(const Reader *reader, const char *subject, const char *complaint) {
  arena_fail(reader->arena, LT_ERROR_FORMAT, "its graph is malformed: %s %zu: %s%s", reader->part,
             reader->number, subject, complaint);
}

static void require(const Reader *reader, bool holds, const char *complaint) {
  if (!holds) refuse(reader, "", complaint);
}

static const json_t *list(const Reader *reader, const json_t *object, const char *key,
                          int32_t *count) {
  const json_t *array = json_object_get(object, key);
  if (!json_is_array(array) || json_array_size(array) > FLAT_MAX_NODES)
    refuse(reader, key, " is not a list");
  *count = (int32_t)json_array_size(array);
  return array;
}

/* From 0 to end - 1, or -1 if it is absent. */
static int32_t optional_index(const Reader *reader, const json_t *object, const char *key,
                              int64_t end) {
  const json_t *value = json_object_get(object, key);
  if (!value) return -1;
  if (!json_is_integer(value) || json_integer_value(value) < 0 || json_integer_value(value) >= end)
    refuse(reader, key, " is out of range");
  return (int32_t)json_integer_value(value);
}

static int64_t integer(const Reader *reader, const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  if (!json_is_integer(value)) refuse(reader, key, " is not an integer");
  return json_integer_value(value);
}

/* Returns how many there are. */
static int integers(const Reader *reader, const json_t *object, const char *key,
                    int64_t values[LT_MAX_RANK]) {
  int32_t count;
  const json_t *array = list(reader, object, key, &count);
  if (count > LT_MAX_RANK) refuse(reader, key, " is too long");
  for (int32_t i = 0; i < count; i++) {
    if (!json_is_integer(json_array_get(array, i))) refuse(reader, key, " is not of integers");
    values[i] = json_integer_value(json_array_get(array, i));
  }
  return count;
}

static bool is_named(const json_t *object, const char *key, const char *name) {
  const char *given = json_arena_name(json_object_get(object, key));
  return given && name && strcmp(given, name) == 0;
}

/* It is dense. */
static Form read_form(const Reader *reader, const json_t *object) {
  Form form = {0};
  for (int dtype = 0; dtype < DTYPE_COUNT && !form.dtype; dtype++)
    if (dtype_is_valid(dtype) && is_named(object, "dtype", dtype_name(dtype))) form.dtype = dtype;
  require(reader, form.dtype, "its dtype is unknown");
  int64_t shape[LT_MAX_RANK];
  int rank = integers(reader, object, "shape", shape);
  if (shape_check(shape, (size_t)rank, form.dtype) != LT_OK) refuse(reader, "", error_message());
  form.layout = layout_dense(shape, rank);
  return form;
}

static void read_layout(const Reader *reader, const json_t *object, Layout *layout) {
  require(reader, integers(reader, object, "strides", layout->strides) == layout->rank,
          "it needs a stride for each axis");
  layout->offset = integer(reader, object, "offset");
}

static int64_t number_count(const Form *form) {
  return shape_size(form->layout.shape, form->layout.rank) << dtype_is(form->dtype, KIND_COMPLEX);
}

static void read_input(const Reader *reader, const json_t *object, const GraphNode *node,
                       SavedNode *saved) {
  saved->argument = optional_index(reader, object, "argument", reader->saved.argument_count);
  saved->weight = json_arena_name(json_object_get(object, "weight"));
  saved->is_state = json_is_true(json_object_get(object, "state"));
  require(reader, (saved->argument >= 0) != (saved->weight != NULL),
          "it is not either an argument or a weight");
  if (saved->weight) return;
  const Form *form = &reader->saved.arguments[saved->argument];
  Layout real = form->layout;
  if (dtype_is(form->dtype, KIND_COMPLEX)) real.shape[real.rank++] = 2;
  require(reader,
          node->dtype == dtype_part(form->dtype) &&
              shape_equal(node->shape, node->rank, real.shape, real.rank),
          "it is unlike its argument");
}

static uint64_t read_attribute(const Reader *reader, const json_t *object, Prim prim) {
  uint64_t attribute = 0;
  if (format_attribute_name(prim, 0)) {
    while (attribute < PRIM_COUNT + (uint64_t)MATH_FUNCTION_COUNT &&
           !is_named(object, "function", format_attribute_name(prim, attribute)))
      attribute++;
    return attribute;
  }
  const json_t *bits = json_object_get(object, "bits");
  require(reader, !bits || format_parse_bits(bits, &attribute), "its bits are not hexadecimal");
  return attribute;
}

static void read_operands(const Reader *reader, const json_t *object, GraphNode *node) {
  int64_t operands[LT_MAX_RANK];
  int count = prim_table[node->prim].operand_count;
  require(reader, !count || integers(reader, object, "operands", operands) == count,
          "it has the wrong number of operands");
  for (int i = 0; i < count; i++) {
    require(reader, operands[i] >= 0 && operands[i] < (int64_t)reader->number,
            "an operand is not before it");
    require(reader, graph_size(&reader->nodes[operands[i]]) > 0, "an operand is empty");
    node->operands[i] = (int32_t)operands[i];
  }
}

/* The stride of an axis of extent 1 is 0, as in a recorded node. */
static void read_node_layout(const Reader *reader, const json_t *object, GraphNode *node) {
  const GraphNode *positions =
      prim_writes_into_base(node->prim) ? &reader->nodes[node->operands[1]] : node;
  Layout layout = layout_dense(positions->shape, positions->rank);
  read_layout(reader, object, &layout);
  for (int axis = 0; axis < layout.rank; axis++)
    if (layout.shape[axis] == 1) layout.strides[axis] = 0;
  node->strides = arena_copy(reader->arena, layout.strides, layout.rank, sizeof *layout.strides);
  node->offset = layout.offset;
}

static void read_computed(const Reader *reader, const json_t *object, GraphNode *node,
                          SavedNode *saved) {
  read_operands(reader, object, node);
  node->attribute = read_attribute(reader, object, node->prim);
  node->axes = (uint16_t)max_i64(optional_index(reader, object, "axes", 1 << LT_MAX_RANK), 0);
  if (prim_table[node->prim].has_layout) read_node_layout(reader, object, node);
  saved->op = json_arena_name(json_object_get(object, "op"));
  saved->draw = optional_index(reader, object, "draw", reader->saved.draw_count) + 1;
  require(reader, !saved->draw || (node->prim == PRIM_SCALAR && node->dtype == LT_UINT64),
          "only a scalar of uint64 can be a random key");
  if (node->prim == PRIM_CHECK_INDEX) saved->extent = integer(reader, object, "extent");
  saved->labels = json_arena_name(json_object_get(object, "labels"));
  const char *rule = verify_structure(&reader->saved.graph, (int32_t)reader->number);
  if (!rule) rule = verify_meaning(&reader->saved.graph, (int32_t)reader->number);
  if (rule) refuse(reader, "", rule);
}

static void read_node(Reader *reader, const json_t *object) {
  GraphNode *node = &reader->nodes[reader->number];
  SavedNode *saved = &reader->saved.nodes[reader->number];
  Form form = read_form(reader, object);
  require(reader, !dtype_is(form.dtype, KIND_COMPLEX), "it is complex");
  while (node->prim < PRIM_COUNT && !is_named(object, "primitive", prim_table[node->prim].name))
    node->prim++;
  require(reader, node->prim < PRIM_COUNT, "its primitive is unknown");
  node->dtype = (uint8_t)form.dtype;
  node->rank = (uint8_t)form.layout.rank;
  node->shape = arena_copy(reader->arena, form.layout.shape, node->rank, sizeof *node->shape);
  saved->argument = -1;
  if (node->prim == PRIM_INPUT)
    read_input(reader, object, node, saved);
  else
    read_computed(reader, object, node, saved);
}

static void read_argument(Reader *reader, const json_t *object) {
  reader->saved.arguments[reader->number] = read_form(reader, object);
}

static void read_write(Reader *reader, const json_t *object) {
  const SavedGraph *saved = &reader->saved;
  SavedWrite write = {optional_index(reader, object, "input", saved->graph.count),
                      optional_index(reader, object, "value", saved->graph.count)};
  require(reader, write.input >= 0 && write.value >= 0, "it needs an input and a value");
  const GraphNode *input = &reader->nodes[write.input], *value = &reader->nodes[write.value];
  require(reader, saved->nodes[write.input].argument >= 0 || saved->nodes[write.input].is_state,
          "it is to neither an argument nor state");
  require(reader, input->dtype == value->dtype && graph_size(input) == graph_size(value),
          "its value is unlike its input");
  saved->writes[reader->number] = write;
}

static const GraphNode *storage_of(const Reader *reader, const SavedResult *result) {
  if (result->earlier >= 0) result = &reader->saved.results[result->earlier];
  require(reader, result->earlier < 0, "the result that it names is not the first of its storage");
  return &reader->nodes[result->value >= 0 ? result->value : result->input];
}

static bool stays_inside(const Form *form, int64_t numbers) {
  int64_t lowest, highest, size = numbers >> dtype_is(form->dtype, KIND_COMPLEX);
  for (int axis = 0; axis < form->layout.rank; axis++) {
    int64_t stride = form->layout.strides[axis];
    if (stride > SHAPE_MAX_SIZE || stride < -SHAPE_MAX_SIZE) return false;
  }
  if (number_count(form) == 0)
    return form->layout.offset >= 0 && form->layout.offset <= SHAPE_MAX_SIZE;
  return layout_bounds(&form->layout, &lowest, &highest) && lowest >= 0 && highest < size;
}

static void read_result(Reader *reader, const json_t *object) {
  int32_t count = reader->saved.graph.count;
  SavedResult result = {optional_index(reader, object, "value", count),
                        optional_index(reader, object, "input", count),
                        optional_index(reader, object, "result", (int64_t)reader->number),
                        read_form(reader, object)};
  require(reader, (result.value >= 0) + (result.input >= 0) + (result.earlier >= 0) == 1,
          "it needs one of a value, an input and a result");
  const GraphNode *storage = storage_of(reader, &result);
  require(reader, result.input < 0 || storage->prim == PRIM_INPUT, "its input is not one");
  result.form.is_view = result.value < 0 || json_object_get(object, "strides");
  if (result.form.is_view) read_layout(reader, object, &result.form.layout);
  require(reader,
          storage->dtype == dtype_part(result.form.dtype) &&
              (result.form.is_view ? stays_inside(&result.form, graph_size(storage))
                                   : number_count(&result.form) == graph_size(storage)),
          "it does not fit its storage");
  reader->saved.results[reader->number] = result;
}

static void read_each(Reader *reader, const json_t *array, const char *part,
                      void (*read)(Reader *reader, const json_t *object)) {
  reader->part = part;
  for (reader->number = 0; reader->number < json_array_size(array); reader->number++)
    read(reader, json_array_get(array, reader->number));
}

SavedGraph graph_read(Arena *arena, const char *text, size_t length) {
  json_arena_count(arena, &(int64_t){0}, length);
  const json_t *root = json_arena_parse(arena, text, length, "graph");
  Reader reader = {arena, .part = "graph"};
  SavedGraph *saved = &reader.saved;
  const json_t *arguments = list(&reader, root, "arguments", &saved->argument_count),
               *nodes = list(&reader, root, "nodes", &saved->graph.count),
               *writes = list(&reader, root, "writes", &saved->write_count),
               *results = list(&reader, root, "results", &saved->result_count);
  saved->draw_count = (int32_t)max_i64(optional_index(&reader, root, "draws", MAX_DRAWS), 0);
  saved->arguments = arena_allocate(arena, saved->argument_count, sizeof *saved->arguments);
  saved->graph.nodes = reader.nodes = arena_allocate(arena, saved->graph.count, sizeof(GraphNode));
  saved->nodes = arena_allocate(arena, saved->graph.count, sizeof *saved->nodes);
  saved->writes = arena_allocate(arena, saved->write_count, sizeof *saved->writes);
  saved->results = arena_allocate(arena, saved->result_count, sizeof *saved->results);
  read_each(&reader, arguments, "argument", read_argument);
  read_each(&reader, nodes, "node", read_node);
  read_each(&reader, writes, "write", read_write);
  read_each(&reader, results, "result", read_result);
  return *saved;
}

SavedGraph graph_read_entry(Arena *arena, Entry *entry) {
  if (!manifest_is_intact(entry))
    arena_fail(arena, LT_ERROR_FORMAT, "its graph is damaged: it does not match its hash");
  return graph_read(arena, entry_data(entry), (size_t)entry->bytes);
}
