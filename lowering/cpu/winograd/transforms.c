/* The transforms along one axis: Toom-Cook evaluation and interpolation.
 *
 * F(2, 3) has the points 0, 1, -1 and infinity. F(4, 3) has 0, NEAR, -NEAR, FAR, -FAR and infinity.
 */
#include "lowering/cpu/winograd/kernels.h"

/* Their product is close to 1, which keeps the coefficients close together and the error at a
 * fraction of what 1 and 2 give. Their powers are exact in float32. */
static const double NEAR = 0.625, FAR = 1.5;

static Value add_times(LoopBuilder *b, Value x, double factor, Value y) {
  return loop_fma(b, y, loop_float(factor), x);
}

void winograd_from_inputs(LoopBuilder *b, int side, const Value *inputs, Value *points) {
  if (side == 2) {
    points[0] = loop_sub(b, inputs[0], inputs[2]);
    points[1] = loop_add(b, inputs[2], inputs[1]);
    points[2] = loop_sub(b, inputs[2], inputs[1]);
    points[3] = loop_sub(b, inputs[3], inputs[1]);
    return;
  }
  double squares[] = {NEAR * NEAR, FAR * FAR};
  for (int odd = 0; odd < 2; odd++) {
    Value high = add_times(b, inputs[4 + odd], -squares[0] - squares[1], inputs[2 + odd]);
    points[odd ? 5 : 0] = add_times(b, high, squares[0] * squares[1], inputs[odd]);
  }
  for (int far = 0; far < 2; far++) {
    Value even = add_times(b, inputs[4], -squares[!far], inputs[2]);
    Value odd = add_times(b, inputs[3], -squares[!far], inputs[1]);
    points[1 + 2 * far] = add_times(b, even, far ? FAR : NEAR, odd);
    points[2 + 2 * far] = add_times(b, even, far ? -FAR : -NEAR, odd);
  }
}

/* The filter's polynomial at `point` and at its negative, over `divisor`. */
static void evaluate_pair(LoopBuilder *b, const Value *taps, double point, double divisor,
                          Value *pair) {
  Value even =
      add_times(b, loop_mul(b, taps[0], loop_float(1 / divisor)), point * point / divisor, taps[2]);
  pair[0] = add_times(b, even, point / divisor, taps[1]);
  pair[1] = add_times(b, even, -point / divisor, taps[1]);
}

void winograd_from_taps(LoopBuilder *b, int side, const Value *taps, Value *points) {
  points[winograd_span(side) - 1] = taps[2];
  if (side == 2) {
    points[0] = taps[0];
    evaluate_pair(b, taps, 1, 2, points + 1);
    return;
  }
  double near = NEAR * NEAR, far = FAR * FAR;
  points[0] = loop_mul(b, taps[0], loop_float(1 / (near * far)));
  evaluate_pair(b, taps, NEAR, 2 * near * (near - far), points + 1);
  evaluate_pair(b, taps, FAR, 2 * far * (far - near), points + 3);
}

void winograd_to_outputs(LoopBuilder *b, int side, const Value *sums, Value *outputs) {
  Value near_even = loop_add(b, sums[1], sums[2]), near_odd = loop_sub(b, sums[1], sums[2]);
  outputs[0] = loop_add(b, sums[0], near_even);
  if (side == 2) {
    outputs[1] = loop_add(b, near_odd, sums[3]);
    return;
  }
  Value far_even = loop_add(b, sums[3], sums[4]), far_odd = loop_sub(b, sums[3], sums[4]);
  outputs[0] = loop_add(b, outputs[0], far_even);
  outputs[1] = add_times(b, loop_mul(b, near_odd, loop_float(NEAR)), FAR, far_odd);
  outputs[2] = add_times(b, loop_mul(b, near_even, loop_float(NEAR * NEAR)), FAR * FAR, far_even);
  outputs[3] =
      add_times(b, add_times(b, sums[5], NEAR * NEAR * NEAR, near_odd), FAR * FAR * FAR, far_odd);
}

void winograd_from_outputs(LoopBuilder *b, int side, const Value *outputs, Value *points) {
  points[0] = outputs[0];
  points[winograd_span(side) - 1] = outputs[side - 1];
  if (side == 2) {
    points[1] = loop_add(b, outputs[0], outputs[1]);
    points[2] = loop_sub(b, outputs[0], outputs[1]);
    return;
  }
  for (int far = 0; far < 2; far++) {
    double point = far ? FAR : NEAR;
    Value even = add_times(b, outputs[0], point * point, outputs[2]);
    Value odd = add_times(b, outputs[1], point * point, outputs[3]);
    points[1 + 2 * far] = add_times(b, even, point, odd);
    points[2 + 2 * far] = add_times(b, even, -point, odd);
  }
}

/* The transpose of evaluate_pair. */
static void add_pair(LoopBuilder *b, const Value *pair, double point, double divisor, Value *taps) {
  Value even = loop_add(b, pair[0], pair[1]), odd = loop_sub(b, pair[0], pair[1]);
  taps[0] = add_times(b, taps[0], 1 / divisor, even);
  taps[1] = add_times(b, taps[1], point / divisor, odd);
  taps[2] = add_times(b, taps[2], point * point / divisor, even);
}

void winograd_to_taps(LoopBuilder *b, int side, const Value *sums, Value *taps) {
  taps[1] = loop_float(0);
  taps[2] = sums[winograd_span(side) - 1];
  if (side == 2) {
    taps[0] = sums[0];
    add_pair(b, sums + 1, 1, 2, taps);
    return;
  }
  double near = NEAR * NEAR, far = FAR * FAR;
  taps[0] = loop_mul(b, sums[0], loop_float(1 / (near * far)));
  add_pair(b, sums + 1, NEAR, 2 * near * (near - far), taps);
  add_pair(b, sums + 3, FAR, 2 * far * (far - near), taps);
}
