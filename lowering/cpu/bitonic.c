/* The steps of a bitonic sorting network, on vectors of keys. */
#include "lowering/cpu/bitonic.h"

#include "lowering/schedule/sort_keys.h"

KeyArray bitonic_row(const Body *body, int access, int parts, int lanes, Value row, Value start,
                     Value most) {
  LoopBuilder *b = body->b;
  Value length = body->extents[SORT_KEYS_SORTED_AXIS];
  start = loop_min(b, start, length);
  KeyArray array = {{.count = parts}, loop_min(b, loop_sub(b, length, start), most), lanes};
  for (int i = 0; i < parts; i++)
    array.pointers.parts[i] =
        loop_advance(b, body->bases[access + i], loop_fma(b, row, length, start));
  return array;
}

static Value present_count(LoopBuilder *b, const KeyArray *array, Value at) {
  if (!value_exists(array->length)) return array->length;
  return loop_min(b, loop_max(b, loop_sub(b, array->length, at), loop_int(0)),
                  loop_int(array->lanes));
}

/* A masked move in a page that is not mapped in takes hundreds of cycles, even of no lane. */
static Value nearest_place(LoopBuilder *b, const KeyArray *array, Value at) {
  if (!value_exists(array->length)) return at;
  return loop_select(b, loop_less(b, at, array->length), at, loop_int(0));
}

Keys bitonic_load(LoopBuilder *b, const KeyArray *array, Value at) {
  Keys keys = array->pointers;
  Value count = present_count(b, array, at);
  for (Value *part = keys.parts; part < keys.parts + keys.count; part++) {
    *part = loop_load_first(b, *part, nearest_place(b, array, at), array->lanes, count);
    if (!value_exists(count)) continue;
    Value is_present =
        loop_less(b, loop_ramp(b, part->type, array->lanes), loop_convert(b, count, part->type));
    *part =
        loop_select(b, is_present, *part, loop_int(part->type == TYPE_I32 ? INT32_MAX : INT64_MAX));
  }
  return keys;
}

void bitonic_store(LoopBuilder *b, const KeyArray *array, Value at, Keys keys) {
  Value count = present_count(b, array, at);
  for (int i = 0; i < keys.count; i++)
    loop_store_first(b, array->pointers.parts[i], nearest_place(b, array, at), keys.parts[i],
                     count);
}

Value bitonic_precedes(LoopBuilder *b, Keys x, Keys y) {
  Value is_less = loop_less(b, x.parts[0], y.parts[0]);
  if (x.count == 1) return is_less;
  Value wins_tie =
      loop_and(b, loop_equal(b, x.parts[0], y.parts[0]), loop_less(b, x.parts[1], y.parts[1]));
  return loop_or(b, is_less, wins_tie);
}

Keys bitonic_select(LoopBuilder *b, Value condition, Keys x, Keys y) {
  for (int i = 0; i < x.count; i++)
    x.parts[i] = loop_select(b, condition, x.parts[i], y.parts[i]);
  return x;
}

static void put_in_order(LoopBuilder *b, Keys *first, Keys *second) {
  Keys x = *first, y = *second;
  Value stays = bitonic_precedes(b, x, y);
  *first = bitonic_select(b, stays, x, y);
  *second = bitonic_select(b, stays, y, x);
}

/* Lane i is lane i ^ flipped: of `y` if lane i ^ compared is before it, and else of `x`. */
static Keys exchange_lanes(LoopBuilder *b, Keys x, Keys y, int flipped, int compared) {
  int lanes = x.parts[0].lanes, picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = (lane ^ flipped) + ((lane ^ compared) < lane ? lanes : 0);
  for (int i = 0; i < x.count; i++)
    x.parts[i] = loop_shuffle(b, x.parts[i], y.parts[i], picks, lanes);
  return x;
}

static Keys flip_lanes(LoopBuilder *b, Keys keys, int flipped) {
  return exchange_lanes(b, keys, keys, flipped, 0);
}

Keys bitonic_reverse(LoopBuilder *b, Keys keys) {
  return flip_lanes(b, keys, keys.parts[0].lanes - 1);
}

/* Orders each lane i with lane i ^ partner. */
static Keys order_lanes(LoopBuilder *b, Keys keys, int partner) {
  Keys greater = flip_lanes(b, keys, partner);
  put_in_order(b, &keys, &greater);
  return exchange_lanes(b, keys, greater, 0, partner);
}

static Keys halve_lanes(LoopBuilder *b, Keys keys, int span) {
  for (int distance = span / 2; distance >= 1; distance /= 2)
    keys = order_lanes(b, keys, distance);
  return keys;
}

Keys bitonic_sort_lanes(LoopBuilder *b, Keys keys) {
  for (int span = 2; span <= keys.parts[0].lanes; span *= 2)
    keys = halve_lanes(b, order_lanes(b, keys, span - 1), span / 2);
  return keys;
}

Keys bitonic_merge_lanes(LoopBuilder *b, Keys keys) {
  return halve_lanes(b, keys, keys.parts[0].lanes);
}

void bitonic_order_vectors(LoopBuilder *b, Keys *keys, int count, bool opens_merge) {
  for (int distance = count / 2; distance >= 1; distance /= 2) {
    int partner = opens_merge && distance == count / 2 ? count - 1 : distance;
    for (int i = 0; i < count; i++)
      if (!(i & distance)) put_in_order(b, &keys[i], &keys[i ^ partner]);
  }
}

void bitonic_merge_vectors(LoopBuilder *b, const KeyArray *array, Value base, Value span,
                           Value offset, int stages, bool opens_merge) {
  int count = 1 << stages, first_mirrored = opens_merge ? count / 2 : count;
  Value part = loop_shift_right(b, span, loop_int(stages));
  Value mirrored = loop_sub(b, loop_sub(b, part, loop_int(array->lanes)), offset);
  Value places[BITONIC_MOST_VECTORS];
  Keys keys[BITONIC_MOST_VECTORS];
  for (int i = 0; i < count; i++) {
    Value start = loop_add(b, base, loop_mul(b, part, loop_int(i)));
    places[i] = loop_add(b, start, i < first_mirrored ? offset : mirrored);
    keys[i] = bitonic_load(b, array, places[i]);
    if (i >= first_mirrored) keys[i] = bitonic_reverse(b, keys[i]);
  }
  bitonic_order_vectors(b, keys, count, opens_merge);
  for (int i = 0; i < count; i++)
    bitonic_store(b, array, places[i], i < first_mirrored ? keys[i] : bitonic_reverse(b, keys[i]));
}
