/* Records a trace's entries again. */
#include "executor/retrace.h"

#include "executor/host_step.h"
#include "graph/build.h"
#include "support/error.h"

static lt_status record_primitive(const Retrace *retrace, int32_t place) {
  const TapeEntry *entry = &retrace->trace->entries[place];
  Node *operands[PRIM_MAX_OPERANDS] = {0};
  for (int i = 0; i < prim_table[entry->prim].operand_count; i++)
    operands[i] = node_retain(retrace_value(retrace, entry->operands[i]));
  Node *node = retrace->values[place] = build_again(entry->node, entry->prim, operands);
  if (!node) return error_status();
  if (node->draw && retrace->keys) {
    node->attribute = retrace->keys[node->draw - 1];
    node->draw = 0;
  } else if (node->draw) {
    node->draw += retrace->first_draw;
  }
  return LT_OK;
}

static lt_status record_step(const Retrace *retrace, Thread *thread, const TapeEntry *entry,
                             Node **nodes) {
  int32_t first_output = call_first_output(entry->call), count = call_port_count(entry->call);
  lt_device *device = nodes[first_output]->device;
  for (int32_t i = first_output; i < count; i++)
    nodes[i] = NULL;
  lt_status status = host_step_record(thread, entry->call, nodes, device);
  for (int32_t i = first_output; i < count; i++)
    retrace->values[entry->ports[i]] = nodes[i];
  return status;
}

/* A checkpoint keeps the results of its host steps. */
static lt_status record_call(const Retrace *retrace, Thread *thread, const TapeEntry *entry) {
  bool is_step = entry->call->op.compute;
  if (is_step ? !retrace->is_program : !thread->tape) return LT_OK;
  int32_t count = call_port_count(entry->call);
  Node **nodes = memory_resize(NULL, (size_t)count, sizeof *nodes);
  if (!nodes) return LT_ERROR_MEMORY;
  for (int32_t i = 0; i < count; i++)
    nodes[i] = entry->ports[i] == NO_PLACE ? NULL : retrace_value(retrace, entry->ports[i]);
  bool is_good = true;
  for (int32_t i = call_first_output(entry->call); !is_step && i < count; i++)
    is_good &= !nodes[i]->is_opaque || tape_enter(thread->tape, nodes[i]);
  if (is_good)
    is_good = is_step ? record_step(retrace, thread, entry, nodes) == LT_OK
                      : tape_add_call(thread->tape, entry->call, nodes);
  memory_free(nodes);
  return is_good ? LT_OK : error_status();
}

/* A program's checkpoints carry over to the tape that it is recorded on. */
static void change_segment(const Retrace *retrace, Tape *tape, int32_t *segment, int32_t next) {
  if (!tape || !retrace->is_program || *segment == next) return;
  if (*segment) tape_end_checkpoint(tape);
  if (next) tape_begin_checkpoint(tape);
  *segment = next;
}

lt_status retrace_range(const Retrace *retrace, Thread *thread, int32_t first, int32_t end) {
  lt_status status = LT_OK;
  int32_t segment = 0;
  for (int32_t place = first; place < end && status == LT_OK; place++) {
    const TapeEntry *entry = &retrace->trace->entries[place];
    change_segment(retrace, thread->tape, &segment, entry->segment);
    if (entry->kind == ENTRY_PRIMITIVE) status = record_primitive(retrace, place);
    if (entry->kind == ENTRY_CALL) status = record_call(retrace, thread, entry);
  }
  change_segment(retrace, thread->tape, &segment, 0);
  return status;
}
