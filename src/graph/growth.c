/* Decides when a graph that grows with no sync is cut. */
#include "graph/growth.h"

#include "cache/hash.h"

#include <stdatomic.h>

enum {
  OPS_PER_PLACE = 8,
  BITS_PER_OP = 64 / OPS_PER_PLACE,
  LONGEST_WAIT_FOR_PLACE = GRAPH_CUT_WEIGHT / 2,
};

void growth_init(Growth *growth) {
  static atomic_uint clocks;
  *growth = (Growth){.clock = (uint16_t)clocks++};
}

bool growth_reaches_cut(Growth *growth, const char *op, int64_t size) {
  uint64_t step[] = {(uintptr_t)op, (uint64_t)size};
  growth->place = growth->place << BITS_PER_OP ^ hash_bytes(step, sizeof step).low64;
  if (++growth->ops_since_due < OPS_PER_PLACE) return false;
  bool is_at_place = !growth->place_of_last_cut || growth->place == growth->place_of_last_cut;
  if (!is_at_place && growth->now - growth->due_since <= LONGEST_WAIT_FOR_PLACE) return false;
  *growth = (Growth){.now = growth->now,
                     .last_cut = growth->now,
                     .clock = growth->clock,
                     .place_of_last_cut = growth->place};
  return true;
}
