/* The tape. */
#include "graph/tape.h"

#include "support/error.h"

enum { FIRST_CAPACITY = 256, MAX_ENTRIES = 1 << 26 };

static bool reserve(Tape *tape, int32_t count) {
  int64_t capacity = max_i64(tape->capacity, FIRST_CAPACITY);
  while (capacity < (int64_t)tape->count + count)
    capacity *= 2;
  if (capacity == tape->capacity) return true;
  if (capacity > MAX_ENTRIES) {
    error_set(LT_ERROR_LIMIT, "the function is past the limit of %d steps", MAX_ENTRIES);
    return false;
  }
  TapeEntry *entries = memory_resize(tape->entries, (size_t)capacity, sizeof *entries);
  if (!entries) return false;
  tape->entries = entries;
  tape->capacity = (int32_t)capacity;
  return true;
}

static int32_t append(Tape *tape, TapeEntry entry) {
  entry.segment = tape->checkpoint_depth ? tape->segments : 0;
  tape->entries[tape->count] = entry;
  return tape->count++;
}

/* A node from elsewhere is not marked, as other threads may see it. It gets an entry each time. */
static int32_t hold(Tape *tape, Node *node) {
  int32_t place = tape_find(tape, node);
  return place != NO_PLACE ? place
                           : append(tape, (TapeEntry){ENTRY_GIVEN, .node = node_retain(node)});
}

static bool may_vary(const Tape *tape, const Node *node) {
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    if (tape_find(tape, node->operands[i]) != NO_PLACE) return dtype_is(node->dtype, KIND_FLOAT);
  return false;
}

bool tape_record(Tape *tape, Node *node) {
  if (!tape_keeps_all(tape) && !may_vary(tape, node)) return true;
  if (!reserve(tape, PRIM_MAX_OPERANDS + 1)) return false;
  TapeEntry entry = {ENTRY_PRIMITIVE, node_prim(node), .node = node_retain(node)};
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    entry.operands[i] = hold(tape, node->operands[i]);
  node->tape_place = append(tape, entry);
  return true;
}

bool tape_enter(Tape *tape, Node *node) {
  if (!reserve(tape, 1)) return false;
  node->tape_place = hold(tape, node);
  return true;
}

bool tape_add_call(Tape *tape, Call *call, Node *const *nodes) {
  int32_t count = call_port_count(call);
  int32_t *ports =
      reserve(tape, count + 1) ? memory_resize(NULL, (size_t)count, sizeof *ports) : NULL;
  if (!ports) return false;
  for (int32_t i = 0; i < count; i++)
    ports[i] = nodes[i] ? hold(tape, nodes[i]) : NO_PLACE;
  append(tape, (TapeEntry){ENTRY_CALL, .call = call_retain(call), .ports = ports});
  return true;
}

void tape_end_level(Tape *tape) {
  Level *level = tape->level;
  tape->level = level->outer;
  tape->checkpoint_depth = level->checkpoint_depth;
  call_release(level->leaves);
  memory_free(level);
}

void entries_free(TapeEntry *entries, int32_t count) {
  for (int32_t i = count - 1; i >= 0; i--) {
    if (entries[i].kind == ENTRY_CALL)
      call_release(entries[i].call);
    else
      node_release(entries[i].node);
    memory_free(entries[i].ports);
  }
  memory_free(entries);
}

void tape_free(Tape *tape) {
  if (!tape) return;
  while (tape->level)
    tape_end_level(tape);
  entries_free(tape->entries, tape->count);
  memory_free(tape);
}
