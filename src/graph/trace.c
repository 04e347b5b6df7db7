/* Takes traces from a tape: a pass forward finds what varies, and one back what is needed. */
#include "graph/trace.h"

#include "graph/build.h"

#include <string.h>

/* A value is derived if so many cheap steps make it from kept ones, as an activation from the
 * result of a norm. That saves storing it until the backward pass. */
enum { MOST_DERIVING_STEPS = 12, CHEAP_COST = 2 };

typedef struct Marks {
  uint8_t steps;         /* that derive it */
  bool is_derivable : 1; /* with 0 steps: it is kept, or a view of what is */
  bool is_varying : 1;   /* it depends on a leaf, and is a float */
  bool is_leaf : 1;
  bool is_pulled : 1; /* it gets a cotangent, and its own rule passes that on */
  bool is_needed : 1; /* for its value */
  bool is_held : 1;   /* needed outside its checkpoint */
  bool is_expanded : 1;
} Marks;

typedef struct Pruning {
  const Tape *tape;
  Marks *marks;
  const Level *level; /* NULL if all is to be recorded again */
} Pruning;

static int32_t segment_of(const Pruning *pruning, int32_t place) {
  int32_t segment = pruning->tape->entries[place].segment;
  return pruning->level && segment <= pruning->level->earlier_segments ? 0 : segment;
}

/* Whether its derivative is 0 wherever it has one. */
static bool is_a_step_function(Prim prim) {
  return prim == PRIM_FLOOR || prim == PRIM_CEIL || prim == PRIM_TRUNC || prim == PRIM_ROUND ||
         prim == PRIM_FLOOR_DIVIDE;
}

static void vary_outputs(const Pruning *pruning, const TapeEntry *entry) {
  const Call *call = entry->call;
  bool is_varying = false;
  for (int32_t i = 0; i < call->counts.inputs; i++)
    is_varying |= entry->ports[i] != NO_PLACE && pruning->marks[entry->ports[i]].is_varying;
  for (int32_t i = call_first_output(call); i < call_port_count(call); i++) {
    Marks *output = &pruning->marks[entry->ports[i]];
    output->is_varying = is_varying && dtype_is(call->ports[i].dtype, KIND_FLOAT | KIND_COMPLEX);
    if (call->keeps_outputs && output->is_varying)
      *output = (Marks){.is_derivable = true, .is_varying = true};
  }
}

/* A derived value has no rule of its own, so under an outer gradient none is. */
static void count_steps(const Pruning *pruning, int32_t place) {
  const TapeEntry *entry = &pruning->tape->entries[place];
  bool is_view = entry->prim == PRIM_VIEW && !entry->node->is_opaque;
  bool is_cheap = prim_is_elementwise(entry->prim) && prim_table[entry->prim].cost <= CHEAP_COST;
  if (pruning->level->outer || entry->segment || !(is_view || is_cheap)) return;
  int steps = !is_view;
  bool has_source = false;
  for (int i = 0; i < prim_table[entry->prim].operand_count; i++) {
    Marks operand = pruning->marks[entry->operands[i]];
    if (!operand.is_derivable && !node_is_inflated(pruning->tape->entries[entry->operands[i]].node))
      return;
    has_source |= operand.is_derivable;
    steps += operand.steps;
  }
  if (!has_source || steps > MOST_DERIVING_STEPS) return;
  pruning->marks[place].is_derivable = true;
  pruning->marks[place].steps = (uint8_t)steps;
}

static void find_varying(const Pruning *pruning) {
  Marks *marks = pruning->marks;
  for (int32_t i = 0; i < pruning->level->leaves->counts.inputs; i++)
    marks[pruning->level->places[i]] = (Marks){.is_varying = true, .is_leaf = true};
  for (int32_t place = 0; place < pruning->tape->count; place++) {
    const TapeEntry *entry = &pruning->tape->entries[place];
    if (entry->kind == ENTRY_CALL) vary_outputs(pruning, entry);
    if (entry->kind != ENTRY_PRIMITIVE || !dtype_is(entry->node->dtype, KIND_FLOAT) ||
        is_a_step_function(entry->prim))
      continue;
    for (int i = 0; i < prim_table[entry->prim].operand_count; i++)
      marks[place].is_varying |= marks[entry->operands[i]].is_varying;
    count_steps(pruning, place);
  }
}

static void need(const Pruning *pruning, int32_t place, int32_t from_segment, bool pulls) {
  if (place == NO_PLACE) return;
  Marks *marks = &pruning->marks[place];
  marks->is_needed = true;
  marks->is_pulled |= pulls && marks->is_varying;
  marks->is_held |= segment_of(pruning, place) != from_segment;
}

static bool is_recorded_again(const Pruning *pruning, int32_t place) {
  return !pruning->level || segment_of(pruning, place);
}

static void expand_call(const Pruning *pruning, int32_t place) {
  const TapeEntry *entry = &pruning->tape->entries[place];
  Marks *own = &pruning->marks[place];
  int32_t first_output = call_first_output(entry->call), count = call_port_count(entry->call);
  for (int32_t i = first_output; i < count; i++) {
    Marks *output = &pruning->marks[entry->ports[i]];
    own->is_pulled |= output->is_pulled;
    own->is_needed |= output->is_needed;
    output->is_pulled = false;
  }
  own->is_expanded = own->is_pulled || (own->is_needed && is_recorded_again(pruning, place));
  for (int32_t i = 0; own->is_expanded && i < count; i++)
    need(pruning, entry->ports[i], segment_of(pruning, place),
         own->is_pulled && i < entry->call->counts.inputs);
}

static void find_needed(const Pruning *pruning) {
  for (int32_t place = pruning->tape->count - 1; place >= 0; place--) {
    const TapeEntry *entry = &pruning->tape->entries[place];
    Marks *marks = &pruning->marks[place];
    if (entry->kind == ENTRY_CALL) expand_call(pruning, place);
    if (entry->kind != ENTRY_PRIMITIVE || !marks->is_needed || marks->is_leaf) continue;
    marks->is_expanded = marks->is_pulled || marks->steps || is_recorded_again(pruning, place);
    for (int i = 0; marks->is_expanded && i < prim_table[entry->prim].operand_count; i++)
      need(pruning, entry->operands[i], segment_of(pruning, place), marks->is_pulled);
  }
}

static bool copy_call(const TapeEntry *entry, TapeEntry *copy) {
  size_t count = (size_t)call_port_count(entry->call);
  int32_t *ports = memory_resize(NULL, count, sizeof *ports);
  if (!ports) return false;
  *copy = (TapeEntry){ENTRY_CALL, .call = call_retain(entry->call),
                      .ports = memcpy(ports, entry->ports, count * sizeof *ports)};
  return true;
}

static bool copy_entry(const Pruning *pruning, int32_t place, TapeEntry *copy) {
  const TapeEntry *entry = &pruning->tape->entries[place];
  Marks marks = pruning->marks[place];
  int32_t segment = segment_of(pruning, place);
  if (entry->kind == ENTRY_CALL) {
    if (marks.is_expanded && !copy_call(entry, copy)) return false;
  } else if (marks.is_needed) {
    bool is_hollow = pruning->level && marks.is_expanded && segment && !marks.is_held;
    *copy = *entry;
    copy->kind = marks.is_expanded ? ENTRY_PRIMITIVE : ENTRY_GIVEN;
    copy->node = is_hollow ? build_hollow(entry->node) : node_retain(entry->node);
    if (!copy->node) return false;
  }
  copy->segment = segment;
  copy->is_varying = marks.is_varying;
  copy->is_derived = marks.steps && marks.is_expanded;
  copy->is_pulled = marks.is_pulled && marks.is_expanded;
  return true;
}

static bool prune(const Pruning *pruning, Node *const *results, Trace *trace) {
  if (pruning->level) find_varying(pruning);
  for (int32_t i = 0; i < trace->result_count; i++) {
    int32_t place = tape_find(pruning->tape, results[i]);
    if (place != NO_PLACE && pruning->level && !pruning->marks[place].is_varying) place = NO_PLACE;
    need(pruning, trace->results[i] = place, 0, true);
  }
  find_needed(pruning);
  for (; trace->count < pruning->tape->count; trace->count++)
    if (!copy_entry(pruning, trace->count, &trace->entries[trace->count])) return false;
  return true;
}

static Trace *take(Tape *tape, const Level *level, Node *const *results, int32_t count) {
  Trace *trace = memory_allocate_zeroed(1, sizeof *trace);
  if (!trace) return NULL;
  Pruning pruning = {tape, memory_allocate_zeroed((size_t)tape->count, sizeof(Marks)), level};
  trace->entries = memory_allocate_zeroed((size_t)tape->count, sizeof(TapeEntry));
  trace->results = memory_resize(NULL, (size_t)count, sizeof(int32_t));
  trace->result_count = count;
  bool is_good =
      pruning.marks && trace->entries && trace->results && prune(&pruning, results, trace);
  memory_free(pruning.marks);
  if (is_good) return trace;
  trace_free(trace);
  return NULL;
}

Trace *trace_for_gradient(Tape *tape, Node *const *results, int32_t count) {
  return take(tape, tape->level, results, count);
}

Trace *trace_for_replay(Tape *tape, Node *const *results, int32_t count) {
  return take(tape, NULL, results, count);
}

void trace_free(Trace *trace) {
  if (!trace) return;
  entries_free(trace->entries, trace->count);
  memory_free(trace->results);
  memory_free(trace);
}
