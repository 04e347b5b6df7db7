/* How each kind of core best reads what must come from memory. */
#pragma once

#include "lowering/schedule/body.h"

typedef struct Streams {
  /* The columns schedule, on wide rows. */
  int64_t sweep_height, sweep_width;
  /* The rows and packed schedules. */
  int64_t band_height;
  bool bands_look_ahead;
  /* All schedules. */
  bool prefetches_far; /* into the second-level cache, and not the first */
} Streams;

Streams streams_of(const Target *target);

/* At most `steps`, so that positions before `end` look no further ahead than `extent`. A prefetch
 * past a buffer may find no page, and then each one walks the page tables again. */
Value streams_steps_ahead(LoopBuilder *b, Value steps, Value end, Value extent);

/* Asks for a line that may have to come from memory. */
void streams_prefetch(const Body *body, Value pointer, Value index);
