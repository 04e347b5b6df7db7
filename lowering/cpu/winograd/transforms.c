/* The transforms, one axis at a time: Toom-Cook evaluation and interpolation.
 *
 * The short span has the points 0, 1, -1 and infinity. The long one has 0, NEAR, -NEAR, FAR, -FAR
 * and infinity. */
#include "lowering/cpu/winograd/transforms.h"

#include <math.h>

/* Their product is close to 1, which keeps the coefficients close together and the error at a
 * fraction of what 1 and 2 give. Their powers are exact in float32. */
static const double NEAR = 0.625, FAR = 1.5;

static Value add_times(LoopBuilder *b, Value x, double factor, Value y) {
  return loop_fma(b, y, loop_float(factor), x);
}

/* The sum that `x` begins, if it is a value. */
static Value add_term(LoopBuilder *b, Value x, double factor, Value y) {
  if (factor == 1) return value_exists(x) ? loop_add(b, x, y) : y;
  return value_exists(x) ? add_times(b, x, factor, y) : loop_mul(b, y, loop_float(factor));
}

static bool is_short(Filtering filtering) {
  return winograd_span(filtering) == WINOGRAD_SHORT_SPAN;
}

static void from_inputs(LoopBuilder *b, Filtering filtering, const Value *inputs, Value *points) {
  if (is_short(filtering)) {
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

/* The polynomial with these terms at `point` and at its negative, over `divisor`. */
static void evaluate_pair(LoopBuilder *b, const Value *terms, int count, double point,
                          double divisor, Value *pair) {
  Value even = {0};
  for (int i = 0; i < count; i += 2)
    even = add_term(b, even, pow(point, i) / divisor, terms[i]);
  pair[0] = pair[1] = even;
  for (int i = 1; i < count; i += 2) {
    pair[0] = add_times(b, pair[0], pow(point, i) / divisor, terms[i]);
    pair[1] = add_times(b, pair[1], -pow(point, i) / divisor, terms[i]);
  }
}

static void from_taps(LoopBuilder *b, Filtering filtering, const Value *taps, Value *points) {
  points[winograd_span(filtering) - 1] = taps[filtering.taps - 1];
  if (is_short(filtering)) {
    points[0] = taps[0];
    evaluate_pair(b, taps, filtering.taps, 1, 2, points + 1);
    return;
  }
  double near = NEAR * NEAR, far = FAR * FAR;
  points[0] = loop_mul(b, taps[0], loop_float(1 / (near * far)));
  evaluate_pair(b, taps, filtering.taps, NEAR, 2 * near * (near - far), points + 1);
  evaluate_pair(b, taps, filtering.taps, FAR, 2 * far * (far - near), points + 3);
}

static void to_outputs(LoopBuilder *b, Filtering filtering, const Value *sums, Value *outputs) {
  int span = winograd_span(filtering);
  for (int i = 0; i < filtering.side; i++)
    outputs[i] = i == 0 ? sums[0] : i == filtering.side - 1 ? sums[span - 1] : (Value){0};
  for (int first = 1; first < span - 1; first += 2) {
    double point = is_short(filtering) ? 1 : first == 1 ? NEAR : FAR;
    Value halves[] = {loop_add(b, sums[first], sums[first + 1]),
                      loop_sub(b, sums[first], sums[first + 1])};
    for (int i = 0; i < filtering.side; i++)
      outputs[i] = add_term(b, outputs[i], pow(point, i), halves[i % 2]);
  }
}

static void from_outputs(LoopBuilder *b, Filtering filtering, const Value *outputs, Value *points) {
  points[0] = outputs[0];
  points[winograd_span(filtering) - 1] = outputs[filtering.side - 1];
  if (is_short(filtering)) {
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

static void to_taps(LoopBuilder *b, Filtering filtering, const Value *sums, Value *taps) {
  taps[1] = loop_float(0);
  taps[2] = sums[winograd_span(filtering) - 1];
  if (is_short(filtering)) {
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
  void (*along_axis)(LoopBuilder *b, Filtering filtering, const Value *from, Value *to);
  int from_count, to_count;
} Transform;

static Transform transform_of(TransformKind kind, Filtering filtering) {
  int span = winograd_span(filtering);
  return (Transform[]){
      [TRANSFORM_FROM_INPUTS] = {from_inputs, span, span},
      [TRANSFORM_FROM_TAPS] = {from_taps, filtering.taps, span},
      [TRANSFORM_TO_OUTPUTS] = {to_outputs, span, filtering.side},
      [TRANSFORM_FROM_OUTPUTS] = {from_outputs, filtering.side, span},
      [TRANSFORM_TO_TAPS] = {to_taps, span, filtering.taps},
  }[kind];
}

static Value load_vector(LoopBuilder *b, TransformKind kind, int lanes, const Grid *from, Value row,
                         Value column) {
  Value indices[] = {row, column}, offsets[DIRECTIONS], is_inside = loop_bool(true);
  for (int i = 0; i < DIRECTIONS; i++) {
    if (value_exists(from->lasts[i])) {
      is_inside = loop_and(b, is_inside, loop_less_equal(b, indices[i], from->lasts[i]));
      indices[i] = loop_min(b, indices[i], from->lasts[i]);
    }
    offsets[i] = loop_mul(b, indices[i], from->steps[i]);
  }
  Value line = loop_advance(b, from->corner, offsets[DOWN]);
  Value vector = loop_load_first(b, line, offsets[ACROSS], lanes, from->count);
  if (value_exists(from->ahead)) loop_prefetch(b, line, loop_add(b, offsets[ACROSS], from->ahead));
  bool has_zeros = kind == TRANSFORM_FROM_TAPS || kind == TRANSFORM_FROM_OUTPUTS;
  return has_zeros ? loop_select(b, is_inside, vector, loop_float(0)) : vector;
}

/* Transforms each column into a private grid. */
static Grid transform_down(LoopBuilder *b, TransformKind kind, Method method, int lanes,
                           const Grid *from) {
  Transform transform = transform_of(kind, method.along[DOWN]);
  int width = transform_of(kind, method.along[ACROSS]).from_count, pitch = width * lanes;
  Value half = loop_private_array(b, TYPE_F32, transform.to_count * pitch);
  Value before[WINOGRAD_LONG_SPAN] = {0}, after[WINOGRAD_LONG_SPAN];
  Value column = loop_for(b, loop_int(0), loop_int(width), loop_int(1));
  for (int i = 0; i < transform.from_count; i++)
    before[i] = load_vector(b, kind, lanes, from, loop_int(i), column);
  transform.along_axis(b, method.along[DOWN], before, after);
  for (int i = 0; i < transform.to_count; i++)
    loop_store(b, half, loop_fma(b, column, loop_int(lanes), loop_int(i * pitch)), after[i]);
  loop_end(b);
  return (Grid){half, {loop_int(pitch), loop_int(lanes)}};
}

void winograd_transform(LoopBuilder *b, TransformKind kind, Method method, int lanes,
                        const Grid *from, const Grid *to) {
  Grid rows = winograd_is_flat(method) ? *from : transform_down(b, kind, method, lanes, from);
  Transform transform = transform_of(kind, method.along[ACROSS]);
  Value before[WINOGRAD_LONG_SPAN] = {0}, after[WINOGRAD_LONG_SPAN];
  Value height = loop_int(transform_of(kind, method.along[DOWN]).to_count);
  Value row = loop_for(b, loop_int(0), height, loop_int(1));
  for (int i = 0; i < transform.from_count; i++)
    before[i] = load_vector(b, kind, lanes, &rows, row, loop_int(i));
  transform.along_axis(b, method.along[ACROSS], before, after);
  Value line = loop_advance(b, to->corner, loop_mul(b, row, to->steps[DOWN]));
  for (int i = 0; i < transform.to_count; i++)
    loop_store_first(b, line, loop_mul(b, loop_int(i), to->steps[ACROSS]), after[i], to->count);
  loop_end(b);
}
