/* The transforms of a square, one axis at a time: Toom-Cook evaluation and interpolation.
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

static void from_inputs(LoopBuilder *b, int side, const Value *inputs, Value *points) {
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

static void from_taps(LoopBuilder *b, int side, const Value *taps, Value *points) {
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

static void to_outputs(LoopBuilder *b, int side, const Value *sums, Value *outputs) {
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

static void from_outputs(LoopBuilder *b, int side, const Value *outputs, Value *points) {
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

static void to_taps(LoopBuilder *b, int side, const Value *sums, Value *taps) {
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

typedef struct Transform {
  void (*along_axis)(LoopBuilder *b, int side, const Value *from, Value *to);
  int from_count, to_count;
} Transform;

static Value inside(LoopBuilder *b, Value index, Value last) {
  return value_exists(last) ? loop_min(b, index, last) : index;
}

static Value load_vector(LoopBuilder *b, TransformKind kind, int lanes, const Grid *from, Value row,
                         Value column) {
  Value line =
      loop_advance(b, from->corner, loop_mul(b, inside(b, row, from->last_row), from->down));
  Value offset = loop_mul(b, inside(b, column, from->last_column), from->across);
  Value vector = loop_load_first(b, line, offset, lanes, from->count);
  if (value_exists(from->ahead)) loop_prefetch(b, line, loop_add(b, offset, from->ahead));
  if (kind != TRANSFORM_FROM_OUTPUTS) return vector;
  Value is_inside = loop_and(b, loop_less_equal(b, row, from->last_row),
                             loop_less_equal(b, column, from->last_column));
  return loop_select(b, is_inside, vector, loop_float(0));
}

void winograd_transform(LoopBuilder *b, TransformKind kind, int side, int lanes, const Grid *from,
                        const Grid *to) {
  int span = winograd_span(side);
  Transform transform = (Transform[]){
      [TRANSFORM_FROM_INPUTS] = {from_inputs, span, span},
      [TRANSFORM_FROM_TAPS] = {from_taps, WINOGRAD_TAPS, span},
      [TRANSFORM_TO_OUTPUTS] = {to_outputs, span, side},
      [TRANSFORM_FROM_OUTPUTS] = {from_outputs, side, span},
      [TRANSFORM_TO_TAPS] = {to_taps, span, WINOGRAD_TAPS},
  }[kind];
  int pitch = transform.from_count * lanes;
  Value half = loop_private_array(b, TYPE_F32, transform.to_count * pitch);
  Value before[WINOGRAD_MOST_SPAN], after[WINOGRAD_MOST_SPAN];

  Value column = loop_for(b, loop_int(0), loop_int(transform.from_count), loop_int(1));
  for (int i = 0; i < transform.from_count; i++)
    before[i] = load_vector(b, kind, lanes, from, loop_int(i), column);
  transform.along_axis(b, side, before, after);
  for (int i = 0; i < transform.to_count; i++)
    loop_store(b, half, loop_fma(b, column, loop_int(lanes), loop_int(i * pitch)), after[i]);
  loop_end(b);

  Value row = loop_for(b, loop_int(0), loop_int(transform.to_count), loop_int(1));
  for (int i = 0; i < transform.from_count; i++)
    before[i] = loop_load(b, half, loop_fma(b, row, loop_int(pitch), loop_int(i * lanes)), lanes);
  transform.along_axis(b, side, before, after);
  Value line = loop_advance(b, to->corner, loop_mul(b, row, to->down));
  for (int i = 0; i < transform.to_count; i++)
    loop_store_first(b, line, loop_mul(b, loop_int(i), to->across), after[i], to->count);
  loop_end(b);
}
