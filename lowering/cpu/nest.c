/* The loop nest that the general CPU schedules share. */
#include "lowering/cpu/nest.h"

#include "lowering/cpu/streams.h"

Range nest_block(const Body *body, NestParameter block, Value extent) {
  LoopBuilder *b = body->b;
  Value begin = loop_min(b, loop_mul(b, body->group_id[block], body->parameters[block]), extent);
  return (Range){begin, loop_min(b, loop_add(b, begin, body->parameters[block]), extent)};
}

uint32_t nest_rest_axes(const Fusion *fusion, const NestVariant *variant) {
  uint32_t axes = fusion_outer_axes(fusion) & ~(1u << variant->vector_axis);
  return variant->row_axis == NONE ? axes : axes & ~(1u << variant->row_axis);
}

void nest_hoist_stores(const Body *body, Point *point) {
  for (int i = 0; i < body->fusion->store_count; i++) {
    const Store *store = &body->fusion->stores[i];
    body_hoist(body, point, (int16_t[]){store->value, store->offsets}, 2);
  }
}

Point nest_open_rest(const Body *body, const NestVariant *variant) {
  Point origin = body_origin(body);
  nest_hoist_stores(body, &origin);
  uint32_t axes = nest_rest_axes(body->fusion, variant);
  if (!axes) {
    loop_if(body->b, loop_bool(true));
    return origin;
  }
  Range rest = nest_block(body, NEST_REST_BLOCK, body_size(body, axes));
  Value flat = loop_for(body->b, rest.begin, rest.end, loop_int(1));
  Point point = body_at_flat(body, &origin, axes, flat);
  nest_hoist_stores(body, &point);
  return point;
}

Point nest_open_rows(const Body *body, const NestVariant *variant) {
  Point rest = nest_open_rest(body, variant);
  if (variant->row_axis == NONE) return rest;
  Range rows = nest_block(body, NEST_ROW_BLOCK, body->extents[variant->row_axis]);
  Value index = loop_for(body->b, rows.begin, rows.end, loop_int(1));
  Point row = body_at(body, &rest, variant->row_axis, index);
  nest_hoist_stores(body, &row);
  return row;
}

void nest_close_rows(const Body *body, const NestVariant *variant) {
  if (variant->row_axis != NONE) loop_end(body->b);
  loop_end(body->b);
}

Point nest_open_axes(const Body *body, const Point *parent, uint32_t axes, const int16_t *exprs,
                     int count) {
  Point point = *parent;
  for (int axis = 0; axis < body->fusion->rank; axis++) {
    if (!axis_in(axes, axis)) continue;
    Value index = loop_for(body->b, loop_int(0), body->extents[axis], loop_int(1));
    point = body_at(body, &point, axis, index);
    body_hoist(body, &point, exprs, count);
  }
  return point;
}

void nest_close_axes(const Body *body, uint32_t axes) {
  for (int i = 0; i < __builtin_popcount(axes); i++)
    loop_end(body->b);
}

static bool goes_through_caches(const Body *body, int access) {
  return body->bases[access].space == SPACE_GLOBAL &&
         !(body->streams && fusion_stores_to(body->fusion, access));
}

void nest_prefetch(const Body *body, const Point *point, int axis, Value steps) {
  for (int i = 0; i < body->fusion->access_count && point->lanes > 1; i++) {
    const int64_t *strides = body->fusion->accesses[i].strides;
    if (!goes_through_caches(body, i) || strides[point->vector_axis] != 1 || strides[axis] == 0)
      continue;
    Value next = loop_fma(body->b, steps, body_stride(body, i, axis), body_offset(body, point, i));
    streams_prefetch(body, body->bases[i], next);
  }
}

bool nest_passes_over(const Fusion *fusion, const Access *access, int vector_axis) {
  int64_t stride = access->strides[vector_axis];
  bool takes_pairs = stride == 2 && fusion->kind == FUSION_MAP && fusion->rank == 1;
  return access_axes(access) == fusion_all_axes(fusion) && (stride == 1 || takes_pairs);
}

void nest_look_ahead(const Body *body, const Point *point) {
  enum { FEW_STREAMS = 3 }; /* more keep memory busy by themselves */
  LoopBuilder *b = body->b;
  int streams[FEW_STREAMS], count = 0;
  for (int i = 0; i < body->fusion->access_count && point->lanes > 1; i++) {
    if (!goes_through_caches(body, i) ||
        !nest_passes_over(body->fusion, &body->fusion->accesses[i], point->vector_axis))
      continue;
    if (count == FEW_STREAMS) return;
    streams[count++] = i;
  }
  for (int i = 0; i < count; i++) {
    Value here = loop_advance(b, body->bases[streams[i]], body_offset(body, point, streams[i]));
    for (int part = 0; part < body->fusion->accesses[streams[i]].strides[point->vector_axis];
         part++) {
      Value vector = loop_advance(b, here, loop_int(part * point->lanes));
      streams_prefetch(body, loop_reinterpret(b, vector, TYPE_U8),
                       body->parameters[NEST_LOOKAHEAD]);
    }
  }
}

Value range_whole_end(LoopBuilder *b, Range range, int step) {
  Value length = loop_sub(b, range.end, range.begin);
  return loop_add(b, range.begin, loop_and(b, length, loop_int(-step)));
}

bool nest_masks_every_vector(const Target *target, const Fusion *fusion) {
  /* Beside such a body, working out a mask is nothing, and a second copy is slow to build. */
  enum { MASK_HIDING_COST = 48 };
  return target->has_mask_registers && fusion_cost(fusion) >= MASK_HIDING_COST;
}

static int count_long_chains(const Fusion *fusion) {
  int count = 0;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    count += expr->prim == PRIM_MATH && expr->dtype != LT_FLOAT64;
  return count;
}

bool nest_waits_for_latency(const Fusion *fusion) {
  return count_long_chains(fusion) > 0;
}

bool nest_suits_pairs(const Fusion *fusion) {
  enum { COSTLIEST_PAIRED_BODY = 96 }; /* a longer one spills, and is slow to compile twice */
  return count_long_chains(fusion) == 1 && fusion_cost(fusion) <= COSTLIEST_PAIRED_BODY;
}

Value nest_open_pairs(const Body *body, const NestVariant *variant, const Point *parent,
                      Range range, Point *pair) {
  LoopBuilder *b = body->b;
  int lanes = variant->lanes;
  Value end = range_whole_end(b, range, 2 * lanes);
  Value first = loop_for(b, range.begin, end, loop_int(2 * lanes));
  for (int i = 0; i < 2; i++) {
    Value index = loop_add(b, first, loop_int(i * lanes));
    pair[i] = body_along(body, parent, variant->vector_axis, index, lanes, (Value){0});
  }
  return end;
}

void nest_hoist_pair(const Body *body, Point *pair, const int16_t *exprs, int count) {
  int32_t marks[2];
  for (int i = 0; i < 2; i++) {
    marks[i] = loop_mark(body->b);
    body_hoist(body, &pair[i], exprs, count);
  }
  Interleaving moved = loop_interleave(body->b, marks[0], marks[1]);
  for (int i = 0; i < 2; i++)
    for (int expr = 0; expr < body->fusion->expr_count; expr++)
      pair[i].values[expr] = loop_after_interleaving(moved, pair[i].values[expr]);
}

void nest_hoist_stores_of_pair(const Body *body, Point *pair) {
  int count = body->fusion->store_count;
  int16_t *values = arena_allocate(loop_arena(body->b), count, sizeof *values);
  for (int i = 0; i < count; i++)
    values[i] = body->fusion->stores[i].value;
  nest_hoist_pair(body, pair, values, count);
}

int nest_interleaved_lanes(const Fusion *fusion, int lanes) {
  return lanes > 1 && lanes < LOOP_MAX_LANES && nest_waits_for_latency(fusion) ? 2 * lanes : lanes;
}

Sweep sweep_over(const Body *body, const NestVariant *variant, const Point *parent, Range range) {
  return (Sweep){body, variant, parent, range, SWEEP_NEW};
}

bool sweep_next(Sweep *sweep) {
  LoopBuilder *b = sweep->body->b;
  int lanes = sweep->variant->lanes;
  Range *range = &sweep->range;
  if (sweep->part != SWEEP_NEW) loop_end(b);
  if (sweep->part == SWEEP_TAIL) return false;

  Value index, count = {0};
  if (sweep->part == SWEEP_WHOLE_VECTORS) {
    sweep->part = SWEEP_TAIL;
    loop_if(b, loop_less(b, range->begin, range->end));
    index = range->begin;
  } else if (lanes == 1 || sweep->variant->masks_every_vector) {
    sweep->part = SWEEP_TAIL;
    index = loop_for(b, range->begin, range->end, loop_int(lanes));
  } else {
    sweep->part = SWEEP_WHOLE_VECTORS;
    Value whole_end = range_whole_end(b, *range, lanes);
    index = loop_for(b, range->begin, whole_end, loop_int(lanes));
    range->begin = whole_end;
  }
  if (sweep->part == SWEEP_TAIL) count = loop_sub(b, range->end, index);
  sweep->point =
      body_along(sweep->body, sweep->parent, sweep->variant->vector_axis, index, lanes, count);
  return true;
}
