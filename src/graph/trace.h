/* A trace: the part of a tape that some results need. It never changes. Entries keep their places.
 */
#pragma once

#include "graph/tape.h"

typedef struct Trace {
  TapeEntry *entries;
  int32_t count;
  int32_t *results; /* their places; NO_PLACE for one that does not vary */
  int32_t result_count;
} Trace;

/* Both return NULL on failure. */

/* What is needed to pull gradients from the results back to the leaves of the innermost level.
 * Inside a checkpoint, a node that only the checkpoint uses is hollow: it has a form and no value.
 */
Trace *trace_for_gradient(Tape *tape, Node *const *results, int32_t count);

/* What is needed to record the results again, gradient rules included. */
Trace *trace_for_replay(Tape *tape, Node *const *results, int32_t count);

/* NULL is fine. Hold no lock. */
void trace_free(Trace *trace);
