/* The handle of a quantised weight, and the rounding of a tensor to one. */
#include "ops/quantized.h"

#include "graph/scope.h"
#include "ops/reduction.h"
#include "ops/view.h"
#include "support/cancellation.h"
#include "support/integers.h"
#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

lt_quantized *quantized_create(const QuantizedFormat *format, const int64_t *shape, int rank) {
  lt_quantized *weight = memory_allocate_zeroed(1, sizeof *weight);
  if (!weight) return NULL;
  weight->format = *format;
  weight->rank = rank;
  memcpy(weight->shape, shape, (size_t)rank * sizeof *shape);
  weight->rows = shape_size(shape, rank - 1);
  weight->bands = divide_up(weight->rows, BAND_ROWS);
  weight->spans = shape[rank - 1] / format->chunk / format->span_chunks;
  return weight;
}

void lt_quantized_release(lt_quantized *weight) {
  for (int part = 0; weight && part < PART_COUNT; part++)
    tensor_release(weight->parts[part]);
  memory_free(weight);
}

size_t lt_quantized_rank(const lt_quantized *weight) {
  return weight ? (size_t)weight->rank : 0;
}

const int64_t *lt_quantized_shape(const lt_quantized *weight) {
  return weight ? weight->shape : NULL;
}

int64_t lt_quantized_bits(const lt_quantized *weight) {
  return weight ? weight->format.bits : 0;
}

int64_t lt_quantized_bytes(const lt_quantized *weight) {
  int64_t bytes = 0;
  for (int part = 0; weight && part < PART_COUNT; part++)
    if (weight->parts[part])
      bytes += weight->parts[part]->size * dtype_bytes(weight->parts[part]->dtype);
  return bytes;
}

/* The bfloat16 at or beyond a float32, away from zero where `outwards` holds and else towards it.
 */
static lt_tensor *cut_to_bfloat16(lt_tensor *x, lt_tensor *outwards) {
  lt_tensor *bits = lt_bitcast(x, LT_INT32);
  bits = lt_where(outwards, lt_add(bits, literal(UINT16_MAX)), bits);
  return lt_bitcast(lt_bitwise_and(bits, literal(~UINT16_MAX)), LT_FLOAT32);
}

/* From rows of this length to a part: zeros fill the last band, whose rows then go innermost. */
static lt_tensor *in_bands(const lt_quantized *weight, lt_tensor *x, int64_t length) {
  int64_t missing = weight->bands * BAND_ROWS - weight->rows;
  x = record_reshape(x, (int64_t[]){weight->rows, length}, 2);
  if (x && missing) {
    lt_tensor *zeros = record_constant(scalar_int(0), x->dtype, (int64_t[]){missing, length}, 2);
    x = lt_concat((lt_tensor *[]){x, zeros}, 2, 0);
  }
  x = record_reshape(x, (int64_t[]){weight->bands, BAND_ROWS, length}, 3);
  return view_flatten(detached(lt_matrix_transpose(x)));
}

/* The offset is rounded down and the scale up, so that the codes cover the whole of each span. */
static void round_spans(const lt_quantized *weight, lt_tensor *x, lt_tensor **parts) {
  const QuantizedFormat *format = &weight->format;
  int64_t shape[] = {weight->rows, weight->spans, format->span_chunks * format->chunk};
  lt_tensor *steps = literal((1 << format->bits) - 1);
  x = record_reshape(converted(x, LT_FLOAT32), shape, COUNT_OF(shape));
  lt_tensor *least = reduction_extreme(PRIM_MINIMUM, x, 1U << 2, true);
  lt_tensor *greatest = reduction_extreme(PRIM_MAXIMUM, x, 1U << 2, true);
  lt_tensor *offset = cut_to_bfloat16(least, lt_less(least, literal(0)));
  lt_tensor *scale = lt_divide(lt_subtract(greatest, offset), steps);
  lt_tensor *varies = lt_greater(scale, literal(0));
  scale = cut_to_bfloat16(scale, varies);
  lt_tensor *codes = lt_minimum(lt_round(lt_divide(lt_subtract(x, offset), scale)), steps);
  codes = converted(lt_where(varies, codes, literal(0)), LT_UINT8);

  int64_t split[] = {weight->rows * weight->spans * format->span_chunks, quantized_halves(format),
                     quantized_words(format) * QUAD};
  lt_tensor *halves = record_reshape(codes, split, COUNT_OF(split));
  lt_tensor *bytes = lt_select(halves, 1, 0);
  if (quantized_halves(format) == 2)
    bytes =
        lt_bitwise_or(bytes, lt_bitwise_left_shift(lt_select(halves, 1, 1), literal(NIBBLE_BITS)));
  parts[0] = in_bands(weight, record_words(bytes), shape[1] * shape[2] / 8 * format->bits / QUAD);
  parts[1] = in_bands(weight, converted(scale, format->scale_dtype), weight->spans);
  parts[2] = in_bands(weight, converted(offset, format->scale_dtype), weight->spans);
}

static bool check_rounding(const lt_tensor *x, int64_t bits, int64_t group_size) {
  return check_kind(x->dtype, KIND_FLOAT) && check_min_rank(x, 1) &&
         REQUIRE(bits == 4 || bits == 8, LT_ERROR_ARGUMENT, "bits must be 4 or 8, not %" PRId64,
                 bits) &&
         REQUIRE(group_size > 0 && group_size % LONGEST_CHUNK == 0, LT_ERROR_ARGUMENT,
                 "the group size must be a positive multiple of 32, not %" PRId64, group_size) &&
         REQUIRE(x->layout.shape[x->layout.rank - 1] % group_size == 0, LT_ERROR_SHAPE,
                 "the rows of %s are not whole groups of %" PRId64, SHAPE_OF(x), group_size);
}

static lt_quantized *record_rounding(lt_tensor *x, int64_t bits, int64_t group_size) {
  TRACK_OP(quantize, x);
  if (!check_rounding(x, bits, group_size)) return NULL;
  QuantizedFormat format = {(int)bits, LONGEST_CHUNK, group_size / LONGEST_CHUNK, LT_BFLOAT16,
                            .has_offsets = true};
  lt_quantized *weight = quantized_create(&format, x->layout.shape, x->layout.rank);
  if (!weight) return NULL;
  static const QuantizedPart places[] = {PART_CODES, PART_SCALES, PART_OFFSETS};
  lt_tensor *parts[COUNT_OF(places)];
  round_spans(weight, x, parts);
  if (op_return_many(parts, COUNT_OF(parts)) != LT_OK) {
    lt_quantized_release(weight);
    return NULL;
  }
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    scope_move(parts[i], NULL);
    weight->parts[places[i]] = parts[i];
  }
  return weight;
}

/* It starts at once, so that the weight does not keep the floats alive. */
lt_quantized *lt_quantize(lt_tensor *weight, int64_t bits, int64_t group_size) {
  lt_quantized *rounded = record_rounding(weight, bits, group_size);
  if (!rounded) return NULL;
  lt_tensor *const *parts = rounded->parts;
  lt_tensor *made[] = {parts[PART_CODES], parts[PART_SCALES], parts[PART_OFFSETS]};
  DEFER_CANCELLATION();
  if (lt_eval(made, COUNT_OF(made)) == LT_OK) return rounded;
  lt_quantized_release(rounded);
  return NULL;
}
