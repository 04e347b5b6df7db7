/* Finds the pending results that stand in the way of a write.
 *
 * A write to a part of a tensor copies all of it if something outside the run has yet to read the
 * old value. If that is a recent and short computation, the run had better take it along. */
#pragma once

#include "executor/flat.h"

enum { READERS_MOST_INPUTS = 64 };

/* The large inputs that a run would copy. They are only compared, and may be gone. */
typedef struct CopiedInputs {
  const Node *nodes[READERS_MOST_INPUTS];
  int count;
} CopiedInputs;

/* After flat_choose. */
void readers_list_copied(const Flat *flat, CopiedInputs *copied);

/* A new array with references to the roots, and then to the thread's pending results that read one
 * of those inputs. `*count` is updated. NULL on failure. Hold no lock. */
Node **readers_add(Thread *thread, const CopiedInputs *copied, Node *const *roots, size_t *count);
