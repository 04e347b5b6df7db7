/* Records a program from its trace, in place of running its plan. */
#include "executor/program.h"

#include "executor/retrace.h"
#include "graph/build.h"
#include "graph/random_stream.h"
#include "support/error.h"

bool program_must_inline(const lt_program *program, const Thread *thread,
                         lt_tensor *const *arguments) {
  if (program->has_host_steps || thread->capture) return true;
  for (int32_t i = 0; thread->tape && i < program->source_count; i++)
    if (tape_find(thread->tape, program_storage(&program->sources[i], arguments)->node) != NO_PLACE)
      return true;
  return false;
}

static lt_status put_sources(const Retrace *retrace, const lt_program *program, Node **values) {
  for (int32_t place = 0; place < retrace->trace->count; place++) {
    const TapeEntry *entry = &retrace->trace->entries[place];
    if (entry->kind != ENTRY_GIVEN || !program_is_stand_in(program, entry->node)) continue;
    Layout dense = layout_dense(entry->node->extents, entry->node->rank);
    retrace->values[place] = build_view(node_retain(values[entry->node->attribute]), &dense);
    if (!retrace->values[place]) return error_status();
  }
  return LT_OK;
}

/* A file keeps neither rules nor stop_gradient, so its primitives could give a wrong gradient. */
static lt_status forbid_gradient(const lt_program *program, Tape *tape, Node **values) {
  CallCounts counts = {.inputs = program->source_count, .outputs = program->output_count};
  Call *call = call_create(&(lt_custom_op){.name = "a loaded program"}, 0, counts, NULL);
  bool is_good = call;
  for (int32_t i = counts.inputs; is_good && i < counts.inputs + counts.outputs; i++) {
    call->ports[i].dtype = values[i]->dtype;
    is_good = (values[i] = build_boundary(values[i])) && tape_enter(tape, values[i]);
  }
  is_good = is_good && tape_add_call(tape, call, values);
  call_release(call);
  return is_good ? LT_OK : error_status();
}

static lt_status record(Retrace *retrace, const lt_program *program, Thread *thread,
                        Node **values) {
  const Trace *trace = program->trace;
  if (put_sources(retrace, program, values) != LT_OK ||
      retrace_range(retrace, thread, 0, trace->count) != LT_OK)
    return error_status();
  for (int32_t i = 0; i < trace->result_count; i++)
    values[program->source_count + i] = node_retain(retrace_value(retrace, trace->results[i]));
  return program->is_loaded ? forbid_gradient(program, thread->tape, values) : LT_OK;
}

lt_status program_inline(const lt_program *program, Thread *thread, Node **values) {
  const Trace *trace = program->trace;
  if (!trace)
    return error_set(LT_ERROR_STATE, "a trimmed program cannot be captured or differentiated");
  Retrace retrace = {trace, memory_allocate_zeroed((size_t)trace->count, sizeof(Node *)), true};
  if (!retrace.values) return LT_ERROR_MEMORY;
  uint64_t *keys = NULL;
  if (thread->capture) {
    retrace.first_draw = thread->capture->draws;
    thread->capture->draws += program->draw_count;
  } else {
    retrace.keys = keys = memory_resize(NULL, (size_t)program->draw_count, sizeof *keys);
    for (int32_t i = 0; keys && i < program->draw_count; i++)
      keys[i] = random_next_key();
  }
  lt_status status =
      keys || thread->capture ? record(&retrace, program, thread, values) : LT_ERROR_MEMORY;
  memory_free(keys);
  node_release_array(retrace.values, (size_t)trace->count);
  return status;
}
