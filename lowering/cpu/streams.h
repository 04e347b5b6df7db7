/* How each kind of core best reads what must come from memory. */
#pragma once

#include "lowering/target.h"

#include <stdbool.h>

typedef struct Streams {
  /* The columns schedule, on wide rows. */
  int64_t sweep_height, sweep_width;
  bool sweeps_prefetch_far; /* the next rows go to the second-level cache, not the first */
  /* The rows and packed schedules. */
  int64_t band_height;
  bool bands_look_ahead;
} Streams;

Streams streams_of(const Target *target);
