/* Spares whole vectors their masks, which are slow on a CPU without mask registers. The C loop's
 * body runs once for each branch that is emitted:
 *
 *   Masking masking = masking_if_short(b, count, lanes, true);
 *   while (masking_next(&masking))
 *     loop_load_first(b, pointer, offset, lanes, masking.count);
 */
#pragma once

#include "lowering/loop/builder.h"

typedef struct Masking {
  LoopBuilder *b;
  Value count;       /* of the lanes; no value in the branch for whole vectors */
  Value needs_masks; /* no value if there is to be no such branch */
  enum { MASKING_NEW, MASKING_MASKED, MASKING_WHOLE } part;
} Masking;

static inline Masking masking_if_short(LoopBuilder *b, Value count, int whole, bool branches) {
  return (Masking){b, count, branches ? loop_less(b, count, loop_int(whole)) : (Value){0}};
}

static inline bool masking_next(Masking *masking) {
  bool branches = value_exists(masking->needs_masks);
  switch (masking->part++) {
  case MASKING_NEW:
    if (branches) loop_if(masking->b, masking->needs_masks);
    return true;
  case MASKING_MASKED:
    if (branches) loop_else(masking->b);
    masking->count = (Value){0};
    return branches;
  default: loop_end(masking->b); return false;
  }
}
