/* Rotary position embeddings, as one pass over the pairs of features. */
#include "ops/formula.h"
#include "ops/view.h"
#include "runtime/device.h"

/* The first 12 bits of a float32. Products of these, and of what they leave, are exact. */
static lt_tensor *upper_bits(lt_tensor *x) {
  return record_bitcast(lt_bitwise_and(record_bitcast(x, LT_INT32), literal(-4096)), LT_FLOAT32);
}

/* a * b less some whole turns, in float32 alone: Dekker's product gives what rounding lost. */
static lt_tensor *reduced_product(lt_tensor *a, lt_tensor *b) {
  const double rounded_turn = (float)(2 * M_PI);
  lt_tensor *product = lt_multiply(a, b), *a_high = upper_bits(a), *b_high = upper_bits(b);
  lt_tensor *a_low = lt_subtract(a, a_high), *b_low = lt_subtract(b, b_high);
  lt_tensor *lost = lt_subtract(lt_multiply(a_high, b_high), product);
  lost = lt_add(lt_add(lost, lt_multiply(a_high, b_low)), lt_multiply(a_low, b_high));
  lost = lt_add(lost, lt_multiply(a_low, b_low));
  lt_tensor *rest = lt_fmod(product, literal(rounded_turn));
  lt_tensor *excess = lt_multiply(lt_subtract(product, rest), literal(1 - 2 * M_PI / rounded_turn));
  return lt_add(rest, lt_add(lost, excess));
}

/* positions[..., None] * frequencies. A float32 product is off by 0.004 at position 100,000, so
 * whole turns are taken away before rounding. Every number here is a literal, so that the layers of
 * a model record equal nodes, which are merged. */
static lt_tensor *angles_of(lt_tensor *positions, lt_tensor *frequencies, lt_dtype dtype) {
  if (!op_device()) return NULL;
  lt_dtype wide = device_target(op_device())->has_float64 ? LT_FLOAT64 : dtype;
  positions = view_insert_axis(converted(positions, wide), -1);
  frequencies = converted(frequencies, wide);
  if (wide == LT_FLOAT32) return reduced_product(positions, frequencies);
  lt_tensor *angles = lt_multiply(positions, frequencies);
  if (dtype == LT_FLOAT64) return angles;
  lt_tensor *turns = lt_round(lt_multiply(angles, literal(0.5 / M_PI)));
  return converted(lt_subtract(angles, lt_multiply(turns, literal(2 * M_PI))), dtype);
}

/* Turns each pair (a, b) along `axis`, which is -1 or -2, into (a cos - b sin, b cos + a sin). */
static lt_tensor *turned(lt_tensor *pairs, lt_tensor *angles, int64_t axis) {
  if (!pairs || !angles) return NULL;
  Layout signs = {.rank = (int)-axis, .shape = {2, 1}, .strides = {2}, .offset = -1};
  lt_tensor *partners = lt_multiply(widened(lt_flip(pairs, &axis, 1), pairs->dtype),
                                    converted(record_iota(&signs), angles->dtype));
  return lt_add(lt_multiply(widened(pairs, pairs->dtype), view_insert_axis(lt_cos(angles), axis)),
                lt_multiply(partners, view_insert_axis(lt_sin(angles), axis)));
}

lt_tensor *lt_rotary_embedding(lt_tensor *x, lt_tensor *positions, lt_tensor *frequencies,
                               bool interleaved) {
  TRACK_OP(rotary_embedding, x, positions, frequencies);
  if (!check_kind(x->dtype, KIND_FLOAT) || !check_min_rank(x, 1) ||
      !check_kind(frequencies->dtype, KIND_FLOAT))
    return NULL;
  if (!dtype_is(positions->dtype, KIND_INTEGER))
    return op_fail(LT_ERROR_DTYPE, "positions are integers, not %s", dtype_name(positions->dtype));
  int last = x->layout.rank - 1;
  int64_t features = x->layout.shape[last], count = frequencies->size;
  if (frequencies->layout.rank != 1 || count > features / 2)
    return op_fail(LT_ERROR_SHAPE, "frequencies of %s do not fit the pairs of features in %s",
                   SHAPE_OF(frequencies), SHAPE_OF(x));
  if (shape_check_broadcast(positions->layout.shape, positions->layout.rank, x->layout.shape, last))
    return op_fail(LT_ERROR_SHAPE, "positions of %s do not fit the rows of %s", SHAPE_OF(positions),
                   SHAPE_OF(x));

  lt_tensor *front = view_range(x, last, 0, 2 * count);
  lt_tensor *pairs = view_split_axis(front, last, interleaved ? count : 2, interleaved ? 2 : count);
  lt_tensor *angles = angles_of(positions, frequencies, promote_for_compute(x->dtype));
  pairs = converted(turned(pairs, angles, interleaved ? -1 : -2), x->dtype);
  if (!pairs) return NULL;
  front = record_reshape(pairs, front->layout.shape, front->layout.rank);
  if (2 * count == features) return op_return(front);
  lt_tensor *rest = view_range(x, last, 2 * count, features - 2 * count);
  return op_return(lt_concat((lt_tensor *[]){front, rest}, 2, last));
}
