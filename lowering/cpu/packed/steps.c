/* Sums a term over the unrolled axes, for a whole tile. A factor that is the same in all the steps,
 * such as a scale, is taken out of the sum, and dot products of bytes are summed as integers. */
#include "lowering/cpu/packed/packed.h"

enum { NIBBLE_BITS = 4, LOW_NIBBLES = 0x0f0f0f0f, BOTH_HALVES = 0x00010001 };

PackedTile packed_tile_at(const PackedTile *tile, int axis, Value index, int expr) {
  int16_t hoisted = (int16_t)expr;
  PackedTile inner = *tile;
  for (int i = 0; i < tile->variant->items; i++) {
    inner.items[i] = body_at(tile->body, &tile->items[i], axis, index);
    body_hoist(tile->body, &inner.items[i], &hoisted, 1);
  }
  for (int i = 0; i < tile->variant->vectors; i++) {
    inner.vectors[i] = body_at(tile->body, &tile->vectors[i], axis, index);
    body_hoist(tile->body, &inner.vectors[i], &hoisted, 1);
  }
  return inner;
}

Grid packed_grid_of(Value value) {
  Grid grid;
  for (int item = 0; item < PACKED_MOST_ITEMS; item++)
    for (int vector = 0; vector < PACKED_MOST_VECTORS; vector++)
      grid.at[item][vector] = value;
  return grid;
}

/* What depends on only the item or only the vector is emitted once, and kept in the tile. */
static Value value_at(PackedTile *tile, int item, int vector, int16_t expr) {
  const Body *body = tile->body;
  int item_axis = tile->variant->item_axis;
  if (!axis_in(body->axes[expr], tile->variant->band_axis))
    return body_value(body, &tile->items[item], expr);
  if (item_axis == NONE || !axis_in(body->axes[expr], item_axis))
    return body_value(body, &tile->vectors[vector], expr);
  body_hoist(body, &tile->items[item], &expr, 1);
  body_hoist(body, &tile->vectors[vector], &expr, 1);
  Point point =
      body_at(body, &tile->vectors[vector], item_axis, tile->items[item].index[item_axis]);
  for (int i = 0; i < body->fusion->expr_count; i++)
    if (!value_exists(point.values[i])) point.values[i] = tile->items[item].values[i];
  return body_value(body, &point, expr);
}

static int count_steps(const PackedVariant *variant) {
  int steps = 1;
  for (int axis = 0; axis < LT_MAX_RANK; axis++)
    if (axis_in(variant->unrolled_axes, axis)) steps *= variant->extents[axis];
  return steps;
}

/* The first axis changes fastest, so that the steps that share a word are neighbours. */
static PackedTile tile_at_step(const PackedTile *tile, int step) {
  PackedTile inner = *tile;
  for (int axis = 0; axis < LT_MAX_RANK; axis++) {
    if (!axis_in(tile->variant->unrolled_axes, axis)) continue;
    inner = packed_tile_at(&inner, axis, loop_int(step % tile->variant->extents[axis]), NONE);
    step /= tile->variant->extents[axis];
  }
  return inner;
}

static Grid no_dots(const PackedTile *tile) {
  return packed_grid_of(
      loop_splat(tile->body->b, loop_constant(TYPE_I32, 0), tile->variant->lanes));
}

static Grid sum_dots_of_bytes(const PackedTile *tile, const Expr *dot) {
  Grid sums = no_dots(tile);
  for (int step = 0; step < count_steps(tile->variant); step++) {
    PackedTile inner = tile_at_step(tile, step);
    FOR_GRID(tile, item, vector) {
      Value codes = value_at(&inner, item, vector, dot->operands[0]), *sum = &sums.at[item][vector];
      *sum = loop_dot_bytes(tile->body->b, *sum, codes,
                            value_at(&inner, item, vector, dot->operands[1]));
    }
  }
  return sums;
}

/* `halves` has a grid for each digit of the codes. */
static void add_pairs(const PackedTile *tile, const Expr *dot, int step, Grid *halves, int digits) {
  LoopBuilder *b = tile->body->b;
  PackedTile inner = tile_at_step(tile, step);
  FOR_GRID(tile, item, vector) {
    Value codes = value_at(&inner, item, vector, dot->operands[0]);
    Value others = value_at(&inner, item, vector, dot->operands[1]);
    for (int digit = 0; digit < digits; digit++) {
      Value part = loop_shift_right(b, codes, loop_int(digit * NIBBLE_BITS));
      if (digits > 1) part = loop_and(b, part, loop_int(LOW_NIBBLES));
      halves[digit].at[item][vector] =
          loop_dot_pairs(b, halves[digit].at[item][vector], part, others);
    }
  }
}

/* Sums in 16 bits for as many steps as cannot overflow, and then adds that to 32. */
static Grid sum_dots_of_pairs(const PackedTile *tile, const Expr *dot) {
  LoopBuilder *b = tile->body->b;
  int digits = packed_digits(tile->body->target, dot), steps = count_steps(tile->variant);
  int run = INT16_MAX / (2 * INT8_MAX * ((1 << (int)dot->attribute / digits) - 1));
  Grid sums = no_dots(tile);
  for (int first = 0; first < steps; first += run) {
    Grid halves[] = {no_dots(tile), no_dots(tile)};
    for (int step = first; step < first + run && step < steps; step++)
      add_pairs(tile, dot, step, halves, digits);
    for (int digit = 0; digit < digits; digit++) {
      Value place = loop_constant(TYPE_I32, (uint64_t)BOTH_HALVES << digit * NIBBLE_BITS);
      FOR_GRID(tile, item, vector) {
        Value *sum = &sums.at[item][vector];
        *sum = loop_dot_halves(b, *sum, halves[digit].at[item][vector], place);
      }
    }
  }
  return sums;
}

static void add_each_step(const PackedTile *tile, int16_t index, Grid *sums) {
  LoopBuilder *b = tile->body->b;
  const Expr *expr = &tile->body->fusion->exprs[index];
  for (int step = 0; step < count_steps(tile->variant); step++) {
    PackedTile inner = tile_at_step(tile, step);
    FOR_GRID(tile, item, vector) {
      Value *sum = &sums->at[item][vector];
      if (expr->prim == PRIM_MULTIPLY)
        *sum = loop_mad(b, value_at(&inner, item, vector, expr->operands[0]),
                        value_at(&inner, item, vector, expr->operands[1]), *sum);
      else
        *sum = loop_add(b, *sum, value_at(&inner, item, vector, index));
    }
  }
}

static bool is_still(const PackedTile *tile, int16_t expr) {
  return !(tile->body->axes[expr] & tile->variant->unrolled_axes);
}

static void add_scaled(const PackedTile *tile, int16_t factor, int16_t rest, Grid *sums) {
  Grid partial = packed_grid_of(loop_number(TYPE_F32, -0.0));
  packed_add_steps(tile, rest, &partial);
  PackedTile own = *tile;
  FOR_GRID(tile, item, vector) {
    Value *sum = &sums->at[item][vector];
    *sum = loop_mad(tile->body->b, value_at(&own, item, vector, factor), partial.at[item][vector],
                    *sum);
  }
}

void packed_add_steps(const PackedTile *tile, int16_t index, Grid *sums) {
  LoopBuilder *b = tile->body->b;
  const Expr *exprs = tile->body->fusion->exprs, *expr = &exprs[index];
  int16_t left = expr->operands[0], right = expr->operands[1];
  if (expr->prim == PRIM_ADD) {
    packed_add_steps(tile, left, sums);
    packed_add_steps(tile, right, sums);
  } else if (expr->prim == PRIM_MULTIPLY && is_still(tile, left)) {
    add_scaled(tile, left, right, sums);
  } else if (expr->prim == PRIM_MULTIPLY && is_still(tile, right)) {
    add_scaled(tile, right, left, sums);
  } else if (expr->prim == PRIM_CAST && exprs[left].prim == PRIM_DOT_BYTES) {
    Grid dots = tile->body->target->has_byte_dots ? sum_dots_of_bytes(tile, &exprs[left])
                                                  : sum_dots_of_pairs(tile, &exprs[left]);
    FOR_GRID(tile, item, vector) {
      Value *sum = &sums->at[item][vector];
      *sum = loop_add(b, *sum, loop_convert(b, dots.at[item][vector], TYPE_F32));
    }
  } else {
    add_each_step(tile, index, sums);
  }
}
