/* Records a trace's entries again: a program inside another function, or a checkpoint. */
#pragma once

#include "graph/trace.h"

typedef struct Retrace {
  const Trace *trace;
  Node **values; /* by place: NULL for the trace's own node, or a reference to what replaces it */

  /* For a program, which runs its host steps again and draws new random keys. */
  bool is_program;
  const uint64_t *keys; /* by draw; NULL during a capture, */
  int32_t first_draw;   /* whose own draws they follow */
} Retrace;

static inline Node *retrace_value(const Retrace *retrace, int32_t place) {
  Node *value = retrace->values[place];
  return value ? value : retrace->trace->entries[place].node;
}

/* Fills in the values from `first` up to `end`. */
lt_status retrace_range(const Retrace *retrace, Thread *thread, int32_t first, int32_t end);
