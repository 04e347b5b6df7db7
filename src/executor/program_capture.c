/* Makes a program from what was recorded during a capture. */
#include "executor/program.h"

#include "graph/capture.h"
#include "runtime/work.h"
#include "support/error.h"

enum { MAX_TENSORS = 1 << 20 }; /* among the arguments, or the results */

static lt_status check_count(size_t count) {
  if (count <= MAX_TENSORS) return LT_OK;
  return error_set(LT_ERROR_LIMIT, "%zu tensors are past the limit of %d", count, MAX_TENSORS);
}

static Form form_of(const lt_tensor *tensor) {
  Form form = {.dtype = tensor->dtype,
               .device = tensor->device,
               .is_view = tensor->is_view,
               .layout = tensor->layout};
  if (tensor_is_weak(tensor)) form.scalar = tensor->scalar;
  return form;
}

static bool is_alone(lt_tensor *const *arguments, size_t count, size_t index) {
  for (size_t i = 0; i < count; i++)
    if (i != index && arguments[i]->storage == arguments[index]->storage) return false;
  return true;
}

/* A run of elements inside a larger storage gets a shadow of its own size, so that the program also
 * fits the next such run. */
static int32_t bind_argument(Capture *capture, lt_tensor *const *arguments, size_t count,
                             size_t index) {
  const lt_tensor *argument = arguments[index];
  int32_t known = capture_find(capture, argument->storage);
  if (known >= 0) return known;
  Layout layout = tensor_real_layout(argument);
  bool is_whole = tensor_is_whole(argument);
  if (is_whole || (layout_is_contiguous(&layout) && is_alone(arguments, count, index)))
    return capture_bind(capture, argument->storage, layout.shape, layout.rank, is_whole);
  return capture_bind(capture, argument->storage, &argument->storage->node->size, 1, true);
}

static lt_tensor *make_stand_in(Capture *capture, lt_tensor *const *arguments, size_t count,
                                size_t index) {
  const lt_tensor *argument = arguments[index];
  Parameter *parameter = &capture->parameters[index];
  *parameter = (Parameter){form_of(argument), -1};
  if (tensor_is_weak(argument)) return tensor_create_weak(argument->scalar);
  parameter->source = bind_argument(capture, arguments, count, index);
  if (parameter->source < 0) return NULL;
  const Binding *binding = &capture->bindings[parameter->source];
  Layout layout = argument->layout;
  if (!binding->is_listed) layout.offset = 0;
  return tensor_create_view(binding->shadow, argument->dtype, &layout);
}

lt_status program_begin(Thread *thread, lt_tensor *const *arguments, size_t count,
                        lt_tensor **stand_ins) {
  if (check_count(count) != LT_OK || capture_start(thread) != LT_OK) return error_status();
  Capture *capture = thread->capture;
  capture->parameters = memory_resize(NULL, count, sizeof(Parameter));
  capture->parameter_count = count;
  lt_tensor **made = capture->parameters ? memory_allocate_zeroed(count, sizeof *made) : NULL;
  bool is_good = made;
  for (size_t i = 0; is_good && i < count; i++)
    is_good = (made[i] = make_stand_in(capture, arguments, count, i));
  for (size_t i = 0; made && i < count; i++) {
    if (is_good)
      stand_ins[i] = made[i];
    else
      tensor_release(made[i]);
  }
  memory_free(made);
  if (!is_good) capture_free(capture_stop(thread));
  return is_good ? LT_OK : error_status();
}

typedef struct Maker {
  lt_program *program;
  Capture *capture;
  PlanSource *source;
  Node **roots; /* for each source and then each result, the value that it needs, or NULL */
  Flat flat;
} Maker;

static bool is_written(const Binding *binding) {
  return binding->shadow->node != binding->stand_in;
}

static lt_status describe_sources(Maker *maker) {
  lt_program *program = maker->program;
  const Capture *capture = maker->capture;
  for (int32_t i = 0; i < capture->binding_count; i++) {
    const Binding *binding = &capture->bindings[i];
    int32_t twin = binding->is_listed ? -1 : capture_find(capture, binding->original);
    if (twin >= 0 && (is_written(binding) || is_written(&capture->bindings[twin])))
      return error_set(LT_ERROR_UNSUPPORTED,
                       "the function writes to a storage that it reaches both by itself and "
                       "through a slice among its arguments");
    program->sources[program->source_count++] =
        (Source){.argument = -1,
                 .held = binding->is_reached ? storage_retain(binding->original) : NULL,
                 .resizes = binding->original->resizes,
                 .size = binding->stand_in->size,
                 .written = -1};
    maker->roots[i] = is_written(binding) ? binding->shadow->node : NULL;
  }
  for (int32_t i = 0; i < program->parameter_count; i++) {
    const Parameter *parameter = &program->parameters[i];
    if (parameter->source < 0) continue;
    const Binding *binding = &capture->bindings[parameter->source];
    Source *source = &program->sources[parameter->source];
    const Layout *layout = &parameter->form.layout;
    int64_t numbers = shape_size(layout->shape, layout->rank)
                      << dtype_is(parameter->form.dtype, KIND_COMPLEX);
    source->is_plain = source->argument < 0 && !binding->is_reached && numbers == source->size &&
                       layout_is_contiguous(layout);
    if (source->argument < 0) source->argument = i;
  }
  return LT_OK;
}

/* While this runs, a storage of the function's own is marked with its first result. */
static void describe_results(Maker *maker, lt_tensor *const *tensors) {
  lt_program *program = maker->program;
  for (int32_t i = 0; i < program->result_count; i++) {
    Result *result = &program->results[i];
    *result = (Result){.form = form_of(tensors[i]), .source = -1, .earlier = -1, .value = -1};
    if (tensor_is_weak(tensors[i])) continue;
    Storage *storage = capture_redirect(thread_current, tensors[i]->storage);
    if (storage->binding) {
      result->source = storage->binding - 1;
      program->sources[result->source].is_viewed = true;
    } else if (storage->mark) {
      result->earlier = (int32_t)((const Result *)storage->mark - program->results);
    } else {
      storage->mark = result;
      maker->roots[program->source_count + i] = storage->node;
    }
  }
  for (int32_t i = 0; i < program->result_count; i++)
    if (maker->roots[program->source_count + i]) tensors[i]->storage->mark = NULL;
}

/* The number of a value that is there before the run. */
static int32_t number_given(lt_program *program, Node *node) {
  if (program_is_stand_in(program, node)) {
    program->sources[node->attribute].is_read = true;
    return (int32_t)node->attribute;
  }
  program->constants[program->constant_count] = node_retain(node);
  return program->source_count + program->output_count + program->constant_count++;
}

static void number_nodes(Maker *maker) {
  lt_program *program = maker->program;
  const Flat *flat = &maker->flat;
  for (int32_t i = 0; i < flat->count; i++)
    if (flat->nodes[i].is_output)
      program->values[i] = program->source_count + program->output_count++;
  for (int32_t i = 0; i < flat->count; i++) {
    Node *node = flat->nodes[i].node;
    if (node_prim(node) == PRIM_INPUT) program->values[i] = number_given(program, node);
    program->sites[program->node_count++] = check_site_retain(node->site);
    if (node->draw)
      program->random_keys[program->random_key_count++] = (RandomKey){i, node->draw - 1};
  }
}

static int32_t *value_of_root(lt_program *program, int32_t root) {
  return root < program->source_count ? &program->sources[root].written
                                      : &program->results[root - program->source_count].value;
}

/* The old value of a source that is written can be given up, unless it is handed on as it is. */
static void number_roots(Maker *maker) {
  lt_program *program = maker->program;
  Flat *flat = &maker->flat;
  for (int32_t i = 0; i < program->source_count; i++)
    program->sources[i].is_donated =
        maker->roots[i] && flat_index(flat, maker->capture->bindings[i].stand_in) >= 0;
  for (int32_t i = 0; i < program->source_count + program->result_count; i++) {
    Node *root = maker->roots[i];
    if (!root) continue;
    int32_t value = node_is_pending(root) ? program->values[flat_index(flat, root)]
                                          : number_given(program, root);
    if (value < program->source_count) program->sources[value].is_donated = false;
    *value_of_root(program, i) = value;
  }
  for (int32_t i = 0; i < program->source_count; i++)
    if (program->sources[i].is_donated)
      flat->nodes[flat_index(flat, maker->capture->bindings[i].stand_in)].is_donated = true;
}

static lt_status collect(Maker *maker, size_t root_count) {
  lt_device *device = NULL;
  for (size_t i = 0; i < root_count; i++) {
    const Node *root = maker->roots[i];
    if (!root || !node_is_pending(root)) continue;
    if (device && root->device != device)
      return error_set(LT_ERROR_UNSUPPORTED, "a program computes on one device only");
    device = root->device;
  }
  return flat_collect_when_free(&maker->flat, maker->roots, root_count, device);
}

static lt_status flatten_locked(Maker *maker) {
  lt_program *program = maker->program;
  size_t root_count = (size_t)program->source_count + (size_t)program->result_count;
  if (collect(maker, root_count) != LT_OK) return error_status();
  size_t count = (size_t)maker->flat.count;
  program->constants = memory_resize(NULL, count + root_count, sizeof(Node *));
  program->values = memory_allocate_zeroed(count, sizeof(int32_t));
  program->random_keys = memory_resize(NULL, count, sizeof(RandomKey));
  program->sites = memory_resize(NULL, count, sizeof(CheckSite *));
  if (!program->constants || !program->values || !program->sites || !program->random_keys)
    return LT_ERROR_MEMORY;
  number_nodes(maker);
  number_roots(maker);
  return flat_write_key(&maker->flat);
}

CompiledPlan *program_compile(const Flat *flat) {
  bool has_compiled = false;
  CompiledPlan *compiled = compiled_get(compiled_draft(flat), compiled_hash(flat));
  if (compiled && compiled_await(compiled, WORK_FOREVER, "a capture", &has_compiled) != LT_OK) {
    compiled_release(compiled);
    return NULL;
  }
  if (has_compiled) compiled_count_run(compiled, true);
  return compiled;
}

static lt_status compile(Maker *maker) {
  lt_program *program = maker->program;
  Flat *flat = &maker->flat;
  lock_acquire(&node_lock);
  lt_status status = flatten_locked(maker);
  lock_release(&node_lock);
  if (status != LT_OK || flat->count == 0) return status;
  program->compiled =
      maker->source ? maker->source->get(maker->source, flat) : program_compile(flat);
  if (!program->compiled) return error_status();
  program->scalars = flat->scalars;
  program->ops = flat->ops;
  flat->scalars = NULL;
  flat->ops = NULL;
  return LT_OK;
}

/* Each root is an output, as no plan is made. */
static void number_without_plan(Maker *maker) {
  lt_program *program = maker->program;
  for (int32_t i = 0; i < program->source_count + program->result_count; i++) {
    if (!maker->roots[i]) continue;
    *value_of_root(program, i) = program->source_count + program->output_count++;
  }
}

static lt_status keep_trace(Maker *maker, Tape *tape) {
  lt_program *program = maker->program;
  Node **outputs = memory_resize(NULL, (size_t)program->output_count, sizeof *outputs);
  bool is_good = outputs;
  for (int32_t i = 0; is_good && i < program->source_count + program->result_count; i++) {
    int32_t output = *value_of_root(program, i) - program->source_count;
    if (output >= 0 && output < program->output_count)
      is_good = tape_enter(tape, outputs[output] = maker->roots[i]);
  }
  if (is_good) program->trace = trace_for_replay(tape, outputs, program->output_count);
  memory_free(outputs);
  return program->trace ? LT_OK : error_status();
}

static lt_status fill(Maker *maker, lt_tensor *const *results, size_t count) {
  lt_program *program = maker->program;
  Capture *capture = maker->capture;
  for (size_t i = 0; i < count; i++)
    if (results[i]->storage && !capture_redirect(thread_current, results[i]->storage))
      return error_status();
  *program = (lt_program){capture->parameters, .parameter_count = (int32_t)capture->parameter_count,
                          .result_count = (int32_t)count, .draw_count = capture->draws};
  capture->parameters = NULL;
  program->sources = memory_resize(NULL, (size_t)capture->binding_count, sizeof(Source));
  program->results = memory_resize(NULL, count, sizeof(Result));
  maker->roots = memory_allocate_zeroed((size_t)capture->binding_count + count, sizeof(Node *));
  if (!program->sources || !program->results || !maker->roots) return LT_ERROR_MEMORY;
  if (describe_sources(maker) != LT_OK) return error_status();
  describe_results(maker, results);
  program->has_host_steps = capture->has_host_steps;
  if (program->has_host_steps)
    number_without_plan(maker);
  else if (compile(maker) != LT_OK)
    return error_status();
  return keep_trace(maker, thread_current->tape);
}

lt_program *program_make(Thread *thread, lt_tensor *const *results, size_t count,
                         PlanSource *source) {
  if (check_count(count) != LT_OK) return NULL;
  Maker maker = {memory_allocate_zeroed(1, sizeof(lt_program)), thread->capture, source};
  lt_status status = maker.program ? fill(&maker, results, count) : LT_ERROR_MEMORY;
  memory_free(maker.roots);
  flat_free(&maker.flat);
  if (status == LT_OK) return maker.program;
  program_free(maker.program);
  return NULL;
}

void program_free(lt_program *program) {
  if (!program) return;
  for (int32_t i = 0; i < program->source_count; i++)
    tensor_release_storage(program->sources[i].held);
  node_release_array(program->constants, (size_t)program->constant_count);
  for (int32_t i = 0; i < program->node_count; i++)
    check_site_release(program->sites[i]);
  compiled_release(program->compiled);
  trace_free(program->trace);
  memory_free(program->parameters);
  memory_free(program->sources);
  memory_free(program->results);
  memory_free(program->scalars);
  memory_free(program->ops);
  memory_free(program->sites);
  memory_free(program->values);
  memory_free(program->random_keys);
  memory_free(program);
}
