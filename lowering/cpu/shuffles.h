/* Patterns that move values between the lanes of vectors. */
#pragma once

#include "lowering/arithmetic/arithmetic.h"

/* Transposes a square in registers: as many vectors as each has lanes. */
void shuffle_transpose(LoopBuilder *b, Value *vectors);

/* Vector `index` of the sequence that takes one lane from each of `count` parts in turn. */
Value shuffle_interleave(LoopBuilder *b, const Value *parts, int count, int index);

/* Replaces the parts by that whole sequence. `count` is a power of two. */
void shuffle_interleave_all(LoopBuilder *b, Value *parts, int count);

/* Each lane combined with all before it. */
Value shuffle_scan(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value vector);

/* Lane i is the sum of the lanes of vector i. `count` is a power of two, and no more than those
 * lanes. The vectors are overwritten. */
Value shuffle_sum_each(LoopBuilder *b, Value *vectors, int count);
