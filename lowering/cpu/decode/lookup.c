/* Looks codes up in a codebook that is held in registers. No index can reach memory, so only the
 * highest is checked, at the end. */
#include "lowering/cpu/decode/decoder.h"

/* The product of the checked index and the table's stride. */
static const Expr *offset_of(const Decoder *decoder) {
  const Expr *exprs = decoder->body->fusion->exprs;
  return &exprs[exprs[decoder->decoding->lookup].operands[0]];
}

static const Expr *check_of(const Decoder *decoder) {
  return &decoder->body->fusion->exprs[offset_of(decoder)->operands[0]];
}

static bool has_lookup(const Decoder *decoder) {
  if (decoder->decoding->lookup == NONE) return false;
  const Expr *check = check_of(decoder);
  return interval_fits(decoder->intervals[check->operands[0]], LT_INT32) &&
         decoder->body->axes[check->operands[1]] == 0;
}

static bool counts_from_end(const Decoder *decoder) {
  const Expr *check = check_of(decoder);
  return !(check->attribute & NEGATIVE_IS_FAULT) && decoder->intervals[check->operands[0]].low < 0;
}

static Value table_size(const Decoder *decoder) {
  return decoder->origin.values[check_of(decoder)->operands[1]];
}

void lookup_begin(Decoder *decoder) {
  if (!has_lookup(decoder)) return;
  const Body *body = decoder->body;
  const Expr *gather = &body->fusion->exprs[decoder->decoding->lookup];
  LoopBuilder *b = body->b;
  Value size = body_value(body, &decoder->origin, check_of(decoder)->operands[1]);
  Value stride = body_value(body, &decoder->origin, offset_of(decoder)->operands[1]);
  for (int first = 0; first < DECODING_TABLE_SIZE; first += decoder->lanes) {
    Value count = loop_max(b, loop_sub(b, size, loop_int(first)), loop_int(0));
    Value indices = loop_add(b, loop_ramp(b, TYPE_I64, decoder->lanes), loop_int(first));
    Value stored = loop_gather(b, body->bases[gather->access], loop_mul(b, indices, stride), count);
    decoder->table[first / decoder->lanes] = arithmetic_decode(b, gather->dtype, stored);
  }
  decoder->highest_index =
      loop_variable(b, loop_splat(b, loop_constant(TYPE_U32, 0), decoder->lanes));
}

/* LLVM makes one instruction of this. */
static Value permute(LoopBuilder *b, Value entries, Value indices) {
  Value picked = entries;
  for (int lane = 0; lane < entries.lanes; lane++) {
    Value entry = loop_extract(b, entries, loop_extract(b, indices, loop_int(lane)));
    picked = loop_insert(b, picked, loop_int(lane), entry);
  }
  return picked;
}

void lookup_emit(const Decoder *decoder, Point *point) {
  if (!has_lookup(decoder)) return;
  LoopBuilder *b = decoder->body->b;
  int lanes = decoder->lanes;
  Value index = decoder_low_bits(decoder, point, check_of(decoder)->operands[0]);
  index = loop_splat(b, index, lanes);
  if (counts_from_end(decoder)) {
    Value from_end = loop_add(b, index, loop_convert(b, table_size(decoder), TYPE_U32));
    index = loop_select(b, loop_greater(b, index, loop_int(INT32_MAX)), from_end, index);
  }
  if (value_exists(point->count))
    index = loop_select(b, body_active_lanes(decoder->body, point), index, loop_int(0));
  loop_set(b, decoder->highest_index, loop_max(b, loop_get(b, decoder->highest_index), index));

  Value lane = loop_and(b, index, loop_int(lanes - 1)), entry = permute(b, decoder->table[0], lane);
  for (int first = lanes; first < DECODING_TABLE_SIZE; first += lanes)
    entry = loop_select(b, loop_greater(b, loop_convert(b, index, TYPE_I32), loop_int(first - 1)),
                        permute(b, decoder->table[first / lanes], lane), entry);
  point->values[decoder->decoding->lookup] = entry;
}

void lookup_end(const Decoder *decoder) {
  if (!has_lookup(decoder)) return;
  const Body *body = decoder->body;
  LoopBuilder *b = body->b;
  Value highest =
      arithmetic_combine_lanes(b, PRIM_MAXIMUM, LT_UINT32, loop_get(b, decoder->highest_index));
  Value index = loop_convert(b, loop_convert(b, highest, TYPE_I32), TYPE_I64);
  if (counts_from_end(decoder))
    index = loop_select(b, loop_less(b, index, loop_int(0)),
                        loop_sub(b, index, table_size(decoder)), index);
  Point point = body_origin(body);
  point.values[check_of(decoder)->operands[0]] = index;
  body_value(body, &point, offset_of(decoder)->operands[0]);
}
