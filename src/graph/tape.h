/* The tape: what a thread records while it differentiates or captures.
 *
 * A node lets go of its operands once it is computed, so the tape keeps both. An entry refers to
 * earlier ones by their places. For a gradient only the nodes that depend on its arguments are
 * taped. A capture and a checkpoint tape all, as they will record them again. */
#pragma once

#include "graph/call.h"

typedef enum TapeEntryKind {
  ENTRY_UNUSED, /* in a trace */
  ENTRY_GIVEN,  /* a value, however it was made */
  ENTRY_PRIMITIVE,
  ENTRY_CALL, /* follows its outputs, and overrides the gradients of their primitives */
} TapeEntryKind;

enum { NO_PLACE = -1 };

typedef struct TapeEntry {
  uint8_t kind;    /* an TapeEntryKind */
  uint8_t prim;    /* the node's, when it was recorded */
  bool is_varying; /* in a trace: it has a gradient, */
  bool is_pulled;  /* which its own rule passes on */
  bool is_derived; /* rules compute it again, from values that are kept anyway */
  int32_t segment; /* the checkpoint that it is in, or 0 */
  int32_t operands[PRIM_MAX_OPERANDS];
  union {
    Node *node;
    Call *call;
  };
  int32_t *ports; /* the place of each of a call's, or NO_PLACE */
} TapeEntry;

/* One lt_grad_begin. Its leaves are the stand-ins for its arguments. */
typedef struct Level {
  struct Level *outer;
  int32_t earlier_segments; /* checkpoints that began before it */
  int32_t checkpoint_depth; /* when it began */
  Call *leaves;             /* as inputs */
  int32_t places[];
} Level;

typedef struct Tape {
  TapeEntry *entries;
  int32_t count, capacity;
  Level *level; /* the innermost, or NULL */
  bool is_of_capture;
  int32_t checkpoint_depth, segments;
} Tape;

static inline bool tape_keeps_all(const Tape *tape) {
  return tape->is_of_capture || tape->checkpoint_depth;
}

/* The node's place, or NO_PLACE. */
static inline int32_t tape_find(const Tape *tape, const Node *node) {
  int32_t place = node->tape_place;
  return place < tape->count && tape->entries[place].node == node ? place : NO_PLACE;
}

/* Whether a gradient may be wanted for the tensor, now or when a program is run. Either may be
 * NULL. */
static inline bool tape_follows(const Tape *tape, const lt_tensor *tensor) {
  if (!tape || !tensor || tensor_is_weak(tensor)) return false;
  return tape->is_of_capture || tape_find(tape, tensor->storage->node) != NO_PLACE;
}

/* These return false on failure. */

/* For a node that has just been built. */
bool tape_record(Tape *tape, Node *node);

/* Tapes a new node, unless tape_record has, so that what is built on it is taped too. */
bool tape_enter(Tape *tape, Node *node);

/* `nodes` has one for each port, or NULL. */
bool tape_add_call(Tape *tape, Call *call, Node *const *nodes);

/* Checkpoints nest, and only the outermost counts. */
static inline void tape_begin_checkpoint(Tape *tape) {
  tape->segments += tape->checkpoint_depth++ == 0;
}

static inline void tape_end_checkpoint(Tape *tape) {
  if (tape->checkpoint_depth > (tape->level ? tape->level->checkpoint_depth : 0))
    tape->checkpoint_depth--;
}

void tape_end_level(Tape *tape);

/* NULL is fine. Hold no lock. */
void tape_free(Tape *tape);

void entries_free(TapeEntry *entries, int32_t count);
