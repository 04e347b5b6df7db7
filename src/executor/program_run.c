/* Runs a program. All that can fail comes before the launch, and all that changes a tensor after.
 */
#include "executor/program.h"

#include "executor/executor.h"
#include "executor/faults.h"
#include "executor/run.h"
#include "graph/access.h"
#include "graph/random_stream.h"
#include "runtime/transfer.h"
#include "support/error.h"

#include <string.h>

enum { POINTERS_ON_STACK = 64 };

typedef struct Replay {
  const lt_program *program;
  lt_tensor *const *arguments;
  Node **values; /* references to the sources' and the outputs' */
  Node **finals; /* for each source, NULL or what its storage is to hold */
  lt_tensor **results;
  bool has_outputs;
} Replay;

static Node *value_at(const Replay *replay, int32_t value) {
  const lt_program *program = replay->program;
  int32_t constant = value - program->source_count - program->output_count;
  return constant < 0 ? replay->values[value] : program->constants[constant];
}

/* The argument of a source that is only a part of its storage, or NULL. */
static lt_tensor *partial_argument(const Replay *replay, const Source *source) {
  lt_tensor *argument = source->is_plain ? replay->arguments[source->argument] : NULL;
  return argument && !tensor_is_whole(argument) ? argument : NULL;
}

/* A buffer that the plan overwrites is first copied, if anything else can see it. */
static lt_status make_own(Replay *replay, int32_t index) {
  Node *node = replay->values[index];
  bool is_stored =
      node == program_storage(&replay->program->sources[index], replay->arguments)->node;
  bool is_partial = partial_argument(replay, &replay->program->sources[index]);
  if (references_count(&node->references) == 1 + (is_stored && !is_partial) &&
      node_owns_buffer(node))
    return LT_OK;
  Buffer *copy = transfer_to_device(node->buffer, node->device);
  replay->values[index] =
      copy ? node_from_buffer(copy, node->dtype, node->extents, node->rank, node->device) : NULL;
  node_release(node);
  return replay->values[index] ? LT_OK : error_status();
}

static lt_status read_sources(Replay *replay, bool reads_all) {
  const lt_program *program = replay->program;
  Node **values = replay->values;
  for (int32_t i = 0; i < program->source_count; i++) {
    const Source *source = &program->sources[i];
    if (!source->is_read && !reads_all) continue;
    lt_tensor *part = partial_argument(replay, source);
    values[i] = part ? access_read(part, NULL)
                     : node_retain(program_storage(source, replay->arguments)->node);
    if (!values[i]) return error_status();
  }
  return LT_OK;
}

static lt_status compute_sources(Replay *replay) {
  const lt_program *program = replay->program;
  Node **values = replay->values;
  if (executor_evaluate(values, (size_t)program->source_count, "an argument of a program") != LT_OK)
    return error_status();
  for (int32_t i = 0; i < program->source_count; i++) {
    if (!values[i]) continue;
    if (values[i]->verdict && faults_check(values[i]) != LT_OK) return error_status();
    if (program->sources[i].is_donated && make_own(replay, i) != LT_OK) return error_status();
  }
  return LT_OK;
}

/* They get their buffers at the launch, and nothing outside sees them before. */
static lt_status create_outputs(Replay *replay) {
  const lt_program *program = replay->program;
  const CompiledPlan *compiled = program->compiled;
  for (int32_t i = 0; i < program->output_count; i++) {
    const GraphNode *node = &compiled->graph.nodes[compiled->plan.outputs[i].node];
    Node *output = node_from_buffer(NULL, node->dtype, node->shape, node->rank, compiled->device);
    if (!output) return error_status();
    replay->values[program->source_count + i] = output;
  }
  return LT_OK;
}

static lt_status prepare_writes(Replay *replay) {
  const lt_program *program = replay->program;
  for (int32_t i = 0; i < program->source_count; i++) {
    const Source *source = &program->sources[i];
    if (source->written < 0) continue;
    Node *value = node_retain(value_at(replay, source->written));
    lt_tensor *part = partial_argument(replay, source);
    replay->finals[i] = build_private(part ? access_overwrite(part, value) : value);
    if (!replay->finals[i]) return error_status();
  }
  return LT_OK;
}

static lt_tensor *view_source(const Replay *replay, const Result *result) {
  const Source *source = &replay->program->sources[result->source];
  const lt_tensor *part = partial_argument(replay, source);
  Layout layout = result->form.layout;
  int64_t bytes = part ? part->layout.offset * dtype_bytes(part->dtype) : 0;
  if (bytes % dtype_bytes(result->form.dtype)) {
    error_set(LT_ERROR_MISMATCH, "argument %d no longer starts at a complex number",
              source->argument);
    return NULL;
  }
  layout.offset += bytes / dtype_bytes(result->form.dtype);
  return tensor_create_view(program_storage(source, replay->arguments), result->form.dtype,
                            &layout);
}

static lt_tensor *create_result(const Replay *replay, const Result *result) {
  const Form *form = &result->form;
  if (!form->device) return tensor_create_weak(form->scalar);
  if (result->source >= 0) return view_source(replay, result);
  if (result->earlier >= 0)
    return tensor_create_view(replay->results[result->earlier]->storage, form->dtype,
                              &form->layout);
  Node *node = node_retain(value_at(replay, result->value));
  if (!form->is_view)
    return tensor_create(node, form->dtype, form->layout.shape, form->layout.rank);
  lt_tensor *base = tensor_from_node(node);
  lt_tensor *view = base ? tensor_create_view(base->storage, form->dtype, &form->layout) : NULL;
  tensor_release(base);
  return view;
}

static lt_status create_results(Replay *replay) {
  for (int32_t i = 0; i < replay->program->result_count; i++)
    if (!(replay->results[i] = create_result(replay, &replay->program->results[i])))
      return error_status();
  return LT_OK;
}

static Buffer *lend_input(void *context, int32_t node) {
  const Replay *replay = context;
  return value_at(replay, replay->program->values[node])->buffer;
}

static CheckSite *lend_site(void *context, int32_t node) {
  const Replay *replay = context;
  return replay->program->sites[node];
}

static void take_output(void *context, int32_t index, Buffer *buffer, Verdict *verdict,
                        int32_t verdict_index) {
  Replay *replay = context;
  Node *node = replay->values[replay->program->source_count + index];
  node->buffer = buffer;
  node->verdict = verdict;
  node->verdict_index = verdict_index;
  replay->has_outputs = true;
}

/* The program's scalars with new random keys. The keys themselves follow them. */
static uint64_t *draw_keys(const lt_program *program) {
  size_t count = program->compiled ? (size_t)program->compiled->graph.count : 0;
  uint64_t *scalars = memory_resize(NULL, count + (size_t)program->draw_count, sizeof *scalars);
  if (!scalars) return NULL;
  if (count) memcpy(scalars, program->scalars, count * sizeof *scalars);
  uint64_t *keys = scalars + count;
  for (int32_t i = 0; i < program->draw_count; i++)
    keys[i] = random_next_key();
  for (int32_t i = 0; i < program->random_key_count; i++)
    scalars[program->random_keys[i].node] = keys[program->random_keys[i].draw];
  return scalars;
}

static lt_status launch(Replay *replay, Thread *thread) {
  const lt_program *program = replay->program;
  uint64_t *drawn = program->draw_count ? draw_keys(program) : NULL;
  if (program->draw_count && !drawn) return LT_ERROR_MEMORY;
  Run run = {.compiled = program->compiled,
             .input = lend_input,
             .site = lend_site,
             .context = replay,
             .scalars = drawn ? drawn : program->scalars,
             .ops = program->ops,
             .output = take_output};
  lt_status status = program->compiled ? run_start(&run) : LT_OK;
  memory_free(drawn);
  faults_remember(thread, run.verdict);
  return status;
}

/* After a failure, it is only the sources that were overwritten that change: they have no value. */
static void commit_writes(Replay *replay, Thread *thread, lt_status status) {
  for (int32_t i = 0; i < replay->program->source_count; i++) {
    const Source *source = &replay->program->sources[i];
    if (!replay->finals[i] || (status != LT_OK && !(replay->has_outputs && source->is_donated)))
      continue;
    storage_set(thread, program_storage(source, replay->arguments), replay->finals[i]);
    replay->finals[i] = NULL;
  }
}

static void hand_out(const Replay *replay, Thread *thread, lt_status status, lt_tensor **results) {
  for (int32_t i = 0; i < replay->program->result_count; i++) {
    lt_tensor *result = replay->results[i];
    if (status != LT_OK) {
      tensor_release(result);
      continue;
    }
    if (replay->program->results[i].value >= 0) storage_enlist(thread, result->storage);
    results[i] = result;
  }
}

lt_status program_run(const lt_program *program, Thread *thread, lt_tensor *const *arguments,
                      lt_tensor **results) {
  size_t value_count = (size_t)program->source_count + (size_t)program->output_count;
  size_t node_count = value_count + (size_t)program->source_count,
         count = node_count + (size_t)program->result_count;
  void *few[POINTERS_ON_STACK];
  void *room = count <= POINTERS_ON_STACK ? memset(few, 0, count * sizeof *few)
                                          : memory_allocate_zeroed(count, sizeof *few);
  if (!room) return LT_ERROR_MEMORY;
  Node **nodes = room;
  Replay replay = {.program = program,
                   .arguments = arguments,
                   .values = nodes,
                   .finals = nodes + value_count,
                   .results = (lt_tensor **)(nodes + node_count)};
  thread->op = "program_run";
  bool is_inlined = program_must_inline(program, thread, arguments);
  bool is_ready =
      read_sources(&replay, is_inlined) == LT_OK &&
      (is_inlined ? program_inline(program, thread, nodes) == LT_OK
                  : compute_sources(&replay) == LT_OK && create_outputs(&replay) == LT_OK) &&
      prepare_writes(&replay) == LT_OK && create_results(&replay) == LT_OK;
  lt_status status = !is_ready ? error_status() : is_inlined ? LT_OK : launch(&replay, thread);
  commit_writes(&replay, thread, status);
  hand_out(&replay, thread, status, results);
  for (size_t i = 0; i < node_count; i++)
    node_release(nodes[i]);
  if (room != few) memory_free(room);
  buffer_run_deleters();
  return status;
}
