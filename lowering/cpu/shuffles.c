/* Patterns that move values between the lanes of vectors. */
#include "lowering/cpu/shuffles.h"

#include <string.h>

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

/* Interleaves the first half of the vectors with the second. Only AVX-512 makes each result in one
 * instruction. */
static void riffle(LoopBuilder *b, Value *vectors, int count) {
  Value before[LOOP_MAX_LANES];
  memcpy(before, vectors, (size_t)count * sizeof *vectors);
  for (int i = 0; i < count; i++)
    vectors[i] = shuffle_interleave(b, (Value[]){before[i / 2], before[(i + count) / 2]}, 2, i % 2);
}

void shuffle_interleave_all(LoopBuilder *b, Value *parts, int count) {
  for (int joined = 1; joined < count; joined *= 2)
    riffle(b, parts, count);
}

Value shuffle_interleave(LoopBuilder *b, const Value *parts, int count, int index) {
  int lanes = parts[0].lanes, picks[LOOP_MAX_LANES];
  Value result = parts[0];
  for (int part = 1; part < count; part++) {
    for (int lane = 0; lane < lanes; lane++) {
      int place = index * lanes + lane, kept = part == 1 ? place / count : lane;
      picks[lane] = place % count == part ? lanes + place / count : kept;
    }
    result = loop_shuffle(b, result, parts[part], picks, lanes);
  }
  return result;
}

/* It rotates and then masks. Shifting zeros in would be an expand, which waits for its destination
 * register on AMD cores. */
Value shuffle_scan(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value vector) {
  int lanes = vector.lanes;
  for (int distance = 1; distance < lanes; distance *= 2) {
    int picks[LOOP_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = (lanes + lane - distance) % lanes;
    Value earlier = loop_shuffle(b, vector, vector, picks, lanes);
    Value has_earlier = loop_greater_equal(b, loop_ramp(b, TYPE_I32, lanes), loop_int(distance));
    vector = loop_select(b, has_earlier, arithmetic_combine(b, combiner, dtype, earlier, vector),
                         vector);
  }
  return vector;
}

/* The sums of neighbouring lanes of x, and then of y, as many as fit in `lanes`. */
static Value add_pairs(LoopBuilder *b, Value x, Value y, int lanes) {
  int even[LOOP_MAX_LANES], odd[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++) {
    even[lane] = 2 * lane;
    odd[lane] = 2 * lane + 1;
  }
  return loop_add(b, loop_shuffle(b, x, y, even, lanes), loop_shuffle(b, x, y, odd, lanes));
}

Value shuffle_sum_each(LoopBuilder *b, Value *vectors, int count) {
  for (int left = count; left > 1; left /= 2)
    for (int i = 0; i < left; i += 2)
      vectors[i / 2] = add_pairs(b, vectors[i], vectors[i + 1], vectors[i].lanes);
  Value sums = vectors[0];
  while (sums.lanes > count)
    sums = add_pairs(b, sums, sums, sums.lanes / 2);
  return sums;
}
