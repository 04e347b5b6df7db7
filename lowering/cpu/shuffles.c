/* Patterns that move values between the lanes of vectors. */
#include "lowering/cpu/shuffles.h"

/* Swaps the blocks off the diagonal, at each size of block. Every step is one instruction on x86,
 * as it moves either whole 128-bit parts or nothing across them. */
void shuffle_transpose(LoopBuilder *b, Value *vectors) {
  int lanes = vectors[0].lanes;
  for (int block = lanes / 2; block >= 1; block /= 2) {
    int low[LOOP_MAX_LANES], high[LOOP_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
      low[lane] = lane & block ? lanes + lane - block : lane;
      high[lane] = low[lane] + block;
    }
    for (int i = 0; i < lanes; i++) {
      if (i & block) continue;
      Value x = vectors[i], y = vectors[i + block];
      vectors[i] = loop_shuffle(b, x, y, low, lanes);
      vectors[i + block] = loop_shuffle(b, x, y, high, lanes);
    }
  }
}

Value shuffle_scan(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value vector) {
  int lanes = vector.lanes;
  Value identity = loop_splat(b, arithmetic_identity(combiner, dtype), lanes);
  for (int distance = 1; distance < lanes; distance *= 2) {
    int picks[LOOP_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = lanes + lane - distance;
    Value earlier = loop_shuffle(b, identity, vector, picks, lanes);
    vector = arithmetic_combine(b, combiner, dtype, earlier, vector);
  }
  return vector;
}
