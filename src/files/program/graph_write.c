/* A program as JSON. Its sources and constants come first, as inputs, and then its other nodes. */
#include "files/program/graph.h"

typedef struct Writer {
  Arena *arena;
  const lt_program *program;
  WeightNamer *namer;
  Graph graph;
  json_t *nodes;
  int32_t *places; /* in `nodes`, of each node of the graph */
  int32_t *values; /* in `nodes`, of each of the program's values */
} Writer;

static void set_integer(json_t *object, const char *key, int64_t value) {
  json_object_set_new(object, key, json_integer(value));
}

static json_t *typed(lt_dtype dtype, const int64_t *shape, int rank) {
  return json_pack("{ssso}", "dtype", dtype_name(dtype), "shape", json_arena_integers(shape, rank));
}

static void set_layout(json_t *object, const Layout *layout) {
  json_object_set_new(object, "strides", json_arena_integers(layout->strides, layout->rank));
  set_integer(object, "offset", layout->offset);
}

static json_t *add_node(Writer *writer, const GraphNode *node) {
  json_t *object = typed(node->dtype, node->shape, node->rank);
  json_object_set_new(object, "primitive", json_string(prim_table[node->prim].name));
  json_array_append_new(writer->nodes, object);
  return object;
}

static void add_weight(Writer *writer, const GraphNode *form, Storage *storage, Node *constant) {
  bool is_state;
  const char *name = writer->namer->name(writer->namer, storage, constant, form, &is_state);
  json_t *object = add_node(writer, form);
  json_object_set_new(object, "weight", json_string(name));
  if (is_state) json_object_set_new(object, "state", json_true());
}

static GraphNode input_like(const Node *node) {
  return (GraphNode){
      .prim = PRIM_INPUT, .dtype = node->dtype, .rank = node->rank, .shape = node->extents};
}

/* `read` is its node in the graph, or NULL. */
static void add_source(Writer *writer, const Source *source, const GraphNode *read) {
  if (source->argument >= 0) {
    const Form *form = &writer->program->parameters[source->argument].form;
    Layout real = form->layout;
    if (dtype_is(form->dtype, KIND_COMPLEX)) real.shape[real.rank++] = 2;
    GraphNode input = {PRIM_INPUT, dtype_part(form->dtype), real.rank, .shape = real.shape};
    set_integer(add_node(writer, &input), "argument", source->argument);
    return;
  }
  if (source->held->resizes != source->resizes)
    arena_fail(writer->arena, LT_ERROR_MISMATCH, "a tensor that it holds has been resized");
  GraphNode input = read ? *read : input_like(source->held->node);
  add_weight(writer, &input, source->held, NULL);
}

static void add_inputs(Writer *writer) {
  const lt_program *program = writer->program;
  const GraphNode **reads = arena_allocate(writer->arena, program->source_count, sizeof *reads);
  for (int32_t i = 0; i < writer->graph.count; i++)
    if (writer->graph.nodes[i].prim == PRIM_INPUT && program->values[i] < program->source_count)
      reads[program->values[i]] = &writer->graph.nodes[i];
  for (int32_t i = 0; i < program->source_count; i++) {
    writer->values[i] = i;
    add_source(writer, &program->sources[i], reads[i]);
  }
  for (int32_t i = 0; i < program->constant_count; i++) {
    GraphNode input = input_like(program->constants[i]);
    writer->values[program->source_count + program->output_count + i] = program->source_count + i;
    add_weight(writer, &input, NULL, program->constants[i]);
  }
}

static void set_attribute(json_t *object, Prim prim, uint64_t attribute) {
  const char *name = format_attribute_name(prim, attribute);
  if (name)
    json_object_set_new(object, "function", json_string(name));
  else if (attribute && prim != PRIM_EMPTY)
    json_object_set_new(object, "bits", format_bits(attribute));
}

static void add_computed(Writer *writer, int32_t index) {
  const lt_program *program = writer->program;
  const GraphNode *node = &writer->graph.nodes[index];
  writer->places[index] = (int32_t)json_array_size(writer->nodes);
  if (node->is_output && node->prim != PRIM_INPUT)
    writer->values[program->values[index]] = writer->places[index];
  json_t *object = add_node(writer, node);
  int64_t operands[PRIM_MAX_OPERANDS];
  int count = prim_table[node->prim].operand_count;
  for (int i = 0; i < count; i++)
    operands[i] = writer->places[node->operands[i]];
  if (count) json_object_set_new(object, "operands", json_arena_integers(operands, count));
  set_attribute(object, node->prim, program->scalars[index]);
  if (node->axes) set_integer(object, "axes", node->axes);
  if (prim_table[node->prim].has_layout) {
    Layout layout = graph_layout(&writer->graph, node);
    set_layout(object, &layout);
  }
  json_object_set_new(object, "op", json_string(program->ops[index]));
  const CheckSite *site = program->sites[index];
  if (!site) return;
  set_integer(object, "extent", site->extent);
  if (site->labels[0]) json_object_set_new(object, "labels", json_string(site->labels));
}

static json_t *write_arguments(const Writer *writer) {
  const lt_program *program = writer->program;
  json_t *arguments = json_array();
  for (int32_t i = 0; i < program->parameter_count; i++) {
    const Parameter *parameter = &program->parameters[i];
    if (parameter->source < 0 || !program->sources[parameter->source].is_plain)
      arena_fail(writer->arena, LT_ERROR_UNSUPPORTED, "argument %d %s", i,
                 parameter->source < 0 ? "is a weak scalar"
                                       : "was not contiguous, or shared its storage");
    const Form *form = &parameter->form;
    json_array_append_new(arguments, typed(form->dtype, form->layout.shape, form->layout.rank));
  }
  return arguments;
}

static json_t *write_writes(const Writer *writer) {
  json_t *writes = json_array();
  for (int32_t i = 0; i < writer->program->source_count; i++) {
    int32_t written = writer->program->sources[i].written;
    if (written >= 0)
      json_array_append_new(writes,
                            json_pack("{sisi}", "input", i, "value", writer->values[written]));
  }
  return writes;
}

static json_t *write_results(const Writer *writer) {
  json_t *results = json_array();
  for (int32_t i = 0; i < writer->program->result_count; i++) {
    const Result *result = &writer->program->results[i];
    const Form *form = &result->form;
    if (!form->device)
      arena_fail(writer->arena, LT_ERROR_UNSUPPORTED, "result %d is a weak scalar", i);
    json_t *object = typed(form->dtype, form->layout.shape, form->layout.rank);
    if (result->source >= 0)
      set_integer(object, "input", result->source);
    else if (result->earlier >= 0)
      set_integer(object, "result", result->earlier);
    else
      set_integer(object, "value", writer->values[result->value]);
    if (form->is_view || result->value < 0) set_layout(object, &form->layout);
    json_array_append_new(results, object);
  }
  return results;
}

json_t *graph_write(Arena *arena, const lt_program *program, WeightNamer *namer) {
  Writer writer = {arena, program, namer, .nodes = json_array()};
  if (program->compiled) writer.graph = program->compiled->graph;
  json_t *arguments = write_arguments(&writer);
  size_t value_count = (size_t)program->source_count + (size_t)program->output_count +
                       (size_t)program->constant_count;
  writer.values = arena_allocate(arena, value_count, sizeof *writer.values);
  writer.places = arena_allocate(arena, writer.graph.count, sizeof *writer.places);
  add_inputs(&writer);
  for (int32_t i = 0; i < writer.graph.count; i++) {
    if (writer.graph.nodes[i].prim == PRIM_INPUT)
      writer.places[i] = writer.values[program->values[i]];
    else
      add_computed(&writer, i);
  }
  for (int32_t i = 0; i < program->random_key_count; i++) {
    RandomKey key = program->random_keys[i];
    set_integer(json_array_get(writer.nodes, writer.places[key.node]), "draw", key.draw);
  }
  return json_pack("{sososososi}", "arguments", arguments, "nodes", writer.nodes, "writes",
                   write_writes(&writer), "results", write_results(&writer), "draws",
                   program->draw_count);
}
