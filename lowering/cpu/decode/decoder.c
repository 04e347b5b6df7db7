/* Walks along the lines of a decoded factor, and loads what each vector is made from. */
#include "lowering/cpu/decode/decoder.h"

#include "lowering/cpu/contract/factor.h"

/* For what moves along the fields alone, as the counts of shifts do. */
static Value repeat_fields(const Decoder *decoder, int expr) {
  const Body *body = decoder->body;
  Value vector = {0};
  for (int lane = 0; lane < decoder->lanes; lane++) {
    Point field = body_at(body, &decoder->origin, decoder->field_axis,
                          loop_int(lane % decoder->decoding->fields));
    Value value = body_value(body, &field, expr);
    vector = lane ? loop_insert(body->b, vector, loop_int(lane), value)
                  : loop_splat(body->b, value, decoder->lanes);
  }
  return vector;
}

Decoder decoder_begin(const Body *body, const Decoding *decoding, int expr, int lanes,
                      const Point *batch) {
  const Fusion *fusion = body->fusion;
  Decoder decoder = {body, decoding, expr, lanes, fusion_needs(loop_arena(body->b), fusion, expr)};
  decoder.along = decoding->runs_along_depth ? fusion->inner : decoding->column_axes;
  decoder.across = decoding->runs_along_depth ? decoding->column_axes : fusion->inner;
  decoder.word_axis = axes_last(decoder.along);
  decoder.field_axis = NONE;
  decoder.origin = body_at_flat(body, batch, 0, loop_int(0));
  if (decoding->fields > 1) {
    decoder.field_axis = decoder.word_axis;
    decoder.word_axis = axes_last(decoder.along & ~axes_only_last(decoder.along));
    for (int i = 0; i < fusion->expr_count; i++)
      if (decoder.needs[i] && fusion->exprs[i].operand_count == 0 &&
          body->axes[i] == axes_only_last(decoder.along))
        decoder.origin.values[i] = repeat_fields(&decoder, i);
  }
  decoder_bound(&decoder);
  lookup_begin(&decoder);
  return decoder;
}

Point decoder_line(const Decoder *decoder, Value position) {
  return body_at_flat(decoder->body, &decoder->origin, decoder->across, position);
}

/* What moves along the line is added last, so that all lines share it. */
static Value address_of(const Decoder *decoder, const Point *point, int access) {
  const Body *body = decoder->body;
  Point line = *point, along = *point;
  line.known &= ~decoder->along;
  along.known &= decoder->along;
  Value start = loop_advance(body->b, body->bases[access], body_offset(body, &line, access));
  return loop_advance(body->b, start, body_offset(body, &along, access));
}

Value decoder_load_words(const Decoder *decoder, const Point *point, int access) {
  LoopBuilder *b = decoder->body->b;
  int fields = decoder->decoding->fields;
  Value count = point->count;
  if (value_exists(count)) count = loop_div(b, count, loop_int(fields));
  return loop_load_first(b, address_of(decoder, point, access), loop_int(0),
                         decoder->lanes / fields, count);
}

Value decoder_repeat(const Decoder *decoder, Value parts, int times) {
  if (parts.lanes == 1 || times == 1) return parts;
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < decoder->lanes; lane++)
    picks[lane] = lane / times;
  return loop_shuffle(decoder->body->b, parts, parts, picks, decoder->lanes);
}

static Value load_vector(const Decoder *decoder, const Point *point, int expr) {
  const Body *body = decoder->body;
  int access = body->fusion->exprs[expr].access;
  Value stored;
  if (!axis_in(body->axes[expr], decoder->word_axis))
    stored = loop_load(body->b, address_of(decoder, point, access), loop_int(0), 1);
  else if (decoder->field_axis != NONE && axis_in(body->axes[expr], decoder->field_axis))
    stored = loop_load_first(body->b, address_of(decoder, point, access), loop_int(0),
                             decoder->lanes, point->count);
  else
    stored = decoder_repeat(decoder, decoder_load_words(decoder, point, access),
                            decoder->decoding->fields);
  return arithmetic_decode(body->b, body->fusion->exprs[expr].dtype, stored);
}

/* Makes the loads that move along no other axes than these. */
static void load_operands(const Decoder *decoder, Point *point, uint32_t axes) {
  const Fusion *fusion = decoder->body->fusion;
  for (int i = 0; i < fusion->expr_count; i++)
    if (decoder->needs[i] && fusion->exprs[i].prim == PRIM_INPUT &&
        !(decoder->body->axes[i] & ~axes) && !value_exists(point->values[i]))
      point->values[i] = load_vector(decoder, point, i);
}

static bool steps_by_groups(const LineWalk *walk) {
  return walk->decoder->decoding->unrolls_groups && walk->unroll == walk->decoder->decoding->unroll;
}

/* Goes to the odometer in a line, and emits what the vectors from there on share. */
static Point begin_step(const LineWalk *walk, int line) {
  const Decoder *decoder = walk->decoder;
  const Decoding *decoding = decoder->decoding;
  Point point = odometer_point(decoder->body, &walk->odometer, &walk->lines[line]);
  if (steps_by_groups(walk)) point.index[decoder->word_axis] = loop_int(0);
  if (decoding->runs_along_depth || line % decoding->line_fields == 0)
    loop_prefetch_far(decoder->body->b, address_of(decoder, &point, decoding->codes), walk->ahead);
  point.known &= ~(1u << decoder->word_axis);
  load_operands(decoder, &point, point.known);
  body_hoist(decoder->body, &point, &(int16_t){(int16_t)decoder->expr}, 1);
  return point;
}

/* Decodes the vector that is `number` vectors past the odometer, in each line. */
static void decode_vectors(LineWalk *walk, int number) {
  const Decoder *decoder = walk->decoder;
  const Body *body = decoder->body;
  LoopBuilder *b = body->b;
  walk->position = loop_add(b, walk->first, loop_int(number * decoder->lanes));
  for (int i = 0; i < walk->line_count; i++) {
    if (number == 0) walk->steps[i] = begin_step(walk, i);
    Value word = loop_add(b, walk->steps[i].index[decoder->word_axis],
                          loop_int(number * decoder->lanes / decoder->decoding->fields));
    Point point =
        body_along(body, &walk->steps[i], decoder->word_axis, word, decoder->lanes, walk->count);
    load_operands(decoder, &point, fusion_all_axes(body->fusion));
    decoder_emit_integers(decoder, &point);
    walk->vectors[i] = loop_splat(b, body_value(body, &point, decoder->expr), decoder->lanes);
  }
}

static void begin_walk(LineWalk *walk, bool has_groups) {
  const Decoder *decoder = walk->decoder;
  LoopBuilder *b = decoder->body->b;
  int step = walk->unroll * decoder->lanes;
  uint32_t axes = decoder->along & ((2u << decoder->word_axis) - 1);
  if (steps_by_groups(walk)) axes &= ~(1u << decoder->word_axis);
  int unit = steps_by_groups(walk) ? step : decoder->decoding->fields;
  walk->odometer = odometer_at(decoder->body, axes, loop_div(b, walk->range.begin, loop_int(unit)));
  walk->whole_end = has_groups ? walk->range.end : range_whole_end(b, walk->range, step);
  walk->first = loop_for(b, walk->range.begin, walk->whole_end, loop_int(step));
}

static void end_loop(const LineWalk *walk, int vectors) {
  const Decoder *decoder = walk->decoder;
  int words = vectors * decoder->lanes / decoder->decoding->fields;
  odometer_advance(decoder->body, &walk->odometer, loop_int(steps_by_groups(walk) ? 1 : words));
  loop_end(decoder->body->b);
}

/* Groups hold whole vectors. A line without them ends with a loop of masked ones. */
bool line_walk_next(LineWalk *walk) {
  const Decoder *decoder = walk->decoder;
  LoopBuilder *b = decoder->body->b;
  bool has_groups = decoder->word_axis != __builtin_ctz(decoder->along);
  int number = walk->emitted++;
  if (number == 0) begin_walk(walk, has_groups);
  if (number < walk->unroll) {
    decode_vectors(walk, number);
    return true;
  }
  end_loop(walk, number == walk->unroll ? walk->unroll : 1);
  if (has_groups || number > walk->unroll) return false;
  walk->first = loop_for(b, walk->whole_end, walk->range.end, loop_int(decoder->lanes));
  walk->count = loop_sub(b, walk->range.end, walk->first);
  decode_vectors(walk, 0);
  return true;
}
