/* The process's stream of random keys: SplitMix64, started from a scrambled seed. */
#include "graph/random_stream.h"

#include "lazytensor.h"

#include <stdatomic.h>

static _Atomic uint64_t stream_seed, stream_draws;

static uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

uint64_t random_next_key(void) {
  const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
  return scrambled(scrambled(stream_seed) + ++stream_draws * golden_ratio);
}

void lt_random_seed(uint64_t seed) {
  lt_random_set_state(seed, 0);
}

void lt_random_get_state(uint64_t *seed, uint64_t *draws) {
  if (seed) *seed = stream_seed;
  if (draws) *draws = stream_draws;
}

void lt_random_set_state(uint64_t seed, uint64_t draws) {
  stream_seed = seed;
  stream_draws = draws;
}
