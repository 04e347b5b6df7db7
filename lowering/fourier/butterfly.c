/* Small transforms in registers. */
#include "lowering/fourier/butterfly.h"

#include <math.h>

/* Lane i of the result is lane (i & keep) ^ flip. */
static Value permuted(LoopBuilder *b, Value x, int keep, int flip) {
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < x.lanes; lane++)
    picks[lane] = (lane & keep) ^ flip;
  return loop_shuffle(b, x, x, picks, x.lanes);
}

/* `real` in each even lane of a vector like `x`, and its negative in each odd one. */
static Value alternating(LoopBuilder *b, Value x, double real) {
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < x.lanes; lane++)
    picks[lane] = lane % 2 * x.lanes;
  return loop_shuffle(b, loop_splat(b, loop_number(x.type, real), x.lanes),
                      loop_splat(b, loop_number(x.type, -real), x.lanes), picks, x.lanes);
}

static Value turned_and_scaled(LoopBuilder *b, Value x, double factor, bool is_inverse) {
  return loop_mul(b, permuted(b, x, ~0, 1), alternating(b, x, is_inverse ? -factor : factor));
}

Value butterfly_turn(LoopBuilder *b, Value x, bool is_inverse) {
  return turned_and_scaled(b, x, 1, is_inverse);
}

Value butterfly_multiply(LoopBuilder *b, Value x, Value y) {
  Value imaginary = loop_mul(b, permuted(b, y, ~1, 1), alternating(b, y, -1));
  return loop_mad(b, x, permuted(b, y, ~1, 0), loop_mul(b, permuted(b, x, ~0, 1), imaginary));
}

Value butterfly_mirror(LoopBuilder *b, Value x) {
  return loop_mul(b, permuted(b, x, ~0, x.lanes - 2), alternating(b, x, 1));
}

static Value rotated(LoopBuilder *b, Value x, int steps, int n, bool is_inverse) {
  if (steps == 0) return x;
  if (4 * steps == n) return butterfly_turn(b, x, is_inverse);
  double angle = 2 * M_PI * steps / n;
  return loop_mad(b, x, loop_float(cos(angle)), turned_and_scaled(b, x, sin(angle), is_inverse));
}

/* Outputs k and radix - k share the sums and the differences of inputs j and radix - j. */
static void transform_odd(LoopBuilder *b, Value *x, int radix, bool is_inverse) {
  Value first = x[0], sums[BUTTERFLY_MOST_RADIX], differences[BUTTERFLY_MOST_RADIX];
  for (int j = 1; j <= radix / 2; j++) {
    sums[j] = loop_add(b, x[j], x[radix - j]);
    differences[j] = butterfly_turn(b, loop_sub(b, x[j], x[radix - j]), is_inverse);
    x[0] = loop_add(b, x[0], sums[j]);
  }
  for (int k = 1; k <= radix / 2; k++) {
    Value even = first, odd = {0};
    for (int j = 1; j <= radix / 2; j++) {
      double angle = 2 * M_PI * (j * k % radix) / radix;
      even = loop_mad(b, sums[j], loop_float(cos(angle)), even);
      odd = j == 1 ? loop_mul(b, differences[j], loop_float(sin(angle)))
                   : loop_mad(b, differences[j], loop_float(sin(angle)), odd);
    }
    x[k] = loop_add(b, even, odd);
    x[radix - k] = loop_sub(b, even, odd);
  }
}

void butterfly_transform(LoopBuilder *b, Value *x, int radix, bool is_inverse) {
  if (radix == 2) {
    Value sum = loop_add(b, x[0], x[1]);
    x[1] = loop_sub(b, x[0], x[1]);
    x[0] = sum;
    return;
  }
  int first = 2;
  while (radix % first)
    first++;
  if (first == radix) {
    transform_odd(b, x, radix, is_inverse);
    return;
  }
  int rest = radix / first;
  Value rows[BUTTERFLY_MOST_RADIX] = {0}, column[BUTTERFLY_MOST_RADIX] = {0};
  for (int j = 0; j < rest; j++) {
    for (int i = 0; i < first; i++)
      column[i] = x[i * rest + j];
    butterfly_transform(b, column, first, is_inverse);
    for (int k = 0; k < first; k++)
      rows[k * rest + j] = rotated(b, column[k], k * j, radix, is_inverse);
  }
  for (int k = 0; k < first; k++) {
    butterfly_transform(b, rows + k * rest, rest, is_inverse);
    for (int i = 0; i < rest; i++)
      x[k + first * i] = rows[k * rest + i];
  }
}

static Value has_bit(LoopBuilder *b, Value x, int bit) {
  return loop_not_equal(b, loop_and(b, x, loop_int(bit)), loop_int(0));
}

/* The angle is reduced in integers, so each quarter turn is exact. The imaginary part is the cosine
 * of an angle that is one more quarter turn along. */
Value butterfly_roots(LoopBuilder *b, lt_dtype dtype, Value steps, Value n, bool is_inverse) {
  ScalarType type = arithmetic_register_type(dtype);
  Value size = loop_convert(b, n, type), fourfold = loop_mul(b, steps, loop_int(4));
  Value turns = loop_mul(b, loop_convert(b, fourfold, type), loop_div(b, loop_float(1), size));
  Value quarters = loop_convert(b, loop_add(b, turns, loop_float(0.5)), TYPE_I32);
  Value rest = loop_sub(b, fourfold, loop_mul(b, quarters, loop_convert(b, n, TYPE_I32)));
  Value angle = loop_mul(b, loop_convert(b, rest, type), loop_div(b, loop_float(M_PI_2), size));
  Value cosine = arithmetic_apply(b, PRIM_MATH, MATH_COS, dtype, dtype, &angle);
  Value sine = arithmetic_apply(b, PRIM_MATH, MATH_SIN, dtype, dtype, &angle);
  Value is_imaginary = loop_and(b, loop_ramp(b, TYPE_I32, steps.lanes), loop_int(1));
  quarters = loop_fma(b, is_imaginary, loop_int(is_inverse ? 3 : 1), quarters);
  Value part = loop_select(b, has_bit(b, quarters, 1), loop_negate(b, sine), cosine);
  return loop_select(b, has_bit(b, quarters, 2), loop_negate(b, part), part);
}
