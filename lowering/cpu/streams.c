/* Tells the kinds of core apart by their maker and their caches. */
#include "lowering/cpu/streams.h"

#include "lowering/cpu/nest.h"

Streams streams_of(const Target *target) {
  enum { PAGE = NEST_LONG_RUN, WIDEST = NEST_WIDEST_COLUMNS };
  /* Whether the first-level cache holds a sweep's totals, a row and the next. */
  bool holds_two_rows = target->cache_bytes[0] >= 3 * (int64_t)sizeof(float[WIDEST]);
  /* Intel's cores need several streams to fill the bus. */
  if (target->is_intel)
    return (Streams){holds_two_rows ? 8 : 4, PAGE, .band_height = 4, .bands_look_ahead = true};
  /* Zen 5 is fastest in memory's own order. */
  if (holds_two_rows) return (Streams){1, WIDEST, .band_height = 1};
  /* Zen 4 reads up to twice as fast if it prefetches into its second level. */
  if (target->cache_bytes[1] >= 1 << 20)
    return (Streams){8, PAGE, .band_height = 4, .bands_look_ahead = true, .prefetches_far = true};
  /* Zen 3 follows four long streams by itself, and either kind of prefetch costs it a tenth. */
  return (Streams){4, WIDEST, .band_height = 4};
}

Value streams_steps_ahead(LoopBuilder *b, Value steps, Value end, Value extent) {
  return loop_min(b, steps, loop_max(b, loop_sub(b, extent, end), loop_int(0)));
}

void streams_prefetch(const Body *body, Value pointer, Value index) {
  (streams_of(body->target).prefetches_far ? loop_prefetch_far : loop_prefetch)(body->b, pointer,
                                                                                index);
}
