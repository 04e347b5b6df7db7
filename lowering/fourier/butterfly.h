/* Complex arithmetic, and small transforms in registers. A vector holds pairs of parts. */
#pragma once

#include "lowering/arithmetic/arithmetic.h"

enum { BUTTERFLY_MOST_RADIX = 16 };

/* x times i if the transform is an inverse, and else times -i. */
Value butterfly_turn(LoopBuilder *b, Value x, bool is_inverse);

Value butterfly_multiply(LoopBuilder *b, Value x, Value y);

/* The conjugates, from the last to the first. */
Value butterfly_mirror(LoopBuilder *b, Value x);

/* Replaces `radix` vectors with their transform. */
void butterfly_transform(LoopBuilder *b, Value *x, int radix, bool is_inverse);

/* The roots of unity exp(-2 pi i steps / n), or their conjugates. `steps`, of TYPE_I32, has each of
 * them twice, and they are below n. */
Value butterfly_roots(LoopBuilder *b, lt_dtype dtype, Value steps, Value n, bool is_inverse);
