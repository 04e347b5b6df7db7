/* Decides whether a fusion suits the tiles of packed.h, and cuts it into tasks. */
#include "lowering/cpu/packed/packed.h"

#include "lowering/cpu/streams.h"
#include "support/integers.h"

enum {
  WIDEST_BAND = 64,
  /* The items of a task stay in the second-level cache while the bands go by. */
  TASK_ITEMS = 64,
  /* Positions: about a microsecond, since a task costs a few dozen instructions. */
  TASK_SIZE = 1 << 12,
  /* A prefetcher needs a long run to get going. */
  STREAM_BANDS = 8,
};

static bool has_plain_sums(const Fusion *fusion) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr_reduces(expr) &&
        (expr->attribute != PRIM_ADD || expr->dtype != LT_FLOAT32 || expr->depth > 1))
      return false;
  return !fusion_stores_positions(fusion);
}

/* Sorts the axes by the accesses of the terms. False if one suits no tile. */
static bool find_axes(const Fusion *fusion, PackedVariant *variant) {
  uint32_t of_weights = 0;
  for (const Access *at = fusion->accesses; at < fusion->accesses + fusion->access_count; at++) {
    uint32_t axes = access_axes(at);
    if (!(axes & fusion->inner)) continue;
    int64_t stride = at->strides[variant->band_axis];
    if (stride != 0 && stride != 1) return false;
    if (stride) of_weights |= axes;
    if (at->buffer == NONE && !(axes & ~fusion->inner) && at->offset == 0)
      variant->unrolled_axes |= axes;
    else if (at->buffer == NONE)
      return false;
  }
  uint32_t of_items = fusion_outer_axes(fusion) & ~of_weights;
  variant->item_axis = NONE;
  for (int axis = 0; axis < fusion->rank; axis++) {
    if (axis_in(variant->unrolled_axes, axis))
      variant->extents[axis] = (int32_t)min_i64(fusion->extents[axis], INT32_MAX);
    if (axis_in(of_items, axis) &&
        (variant->item_axis == NONE || fusion->extents[axis] > fusion->extents[variant->item_axis]))
      variant->item_axis = axis;
  }
  return of_weights && fusion_size(fusion, variant->unrolled_axes) <= PACKED_MOST_STEPS;
}

/* The sums take half of the registers. One item has no other, so it takes a whole band at once. */
static void choose_tile(const Target *target, const Fusion *fusion, PackedVariant *variant) {
  variant->lanes = (int32_t)(target->vector_bytes / (int64_t)sizeof(float));
  int64_t vectors = 2;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->prim == PRIM_DOT_BYTES && packed_digits(target, expr) > 1) vectors = 1;
  if (variant->item_axis == NONE) vectors = PACKED_MOST_VECTORS;
  variant->vectors = (int32_t)clamp_i64(variant->band / variant->lanes, 1, vectors);
  variant->items = variant->item_axis == NONE ? 1 : (int32_t)target->vector_registers / 4;
}

/* One item uses each weight once, so memory sets its pace. */
static void choose_streams(const Target *target, PackedVariant *variant) {
  Streams best = streams_of(target);
  variant->streams = variant->items == 1 ? (int32_t)best.band_height : 1;
  variant->prefetches = variant->items == 1 && (best.bands_look_ahead || best.band_height == 1);
}

/* Streams want long runs, so their tasks are few, and as many for each thread. */
static int64_t count_band_tasks(const Target *target, const Fusion *fusion,
                                const PackedVariant *variant) {
  int64_t bands = fusion_size(fusion, packed_band_axes(fusion, variant));
  int64_t tasks = divide_up(fusion_size(fusion, fusion_all_axes(fusion)), TASK_SIZE);
  if (variant->streams > 1)
    tasks = min_i64(tasks, round_up(divide_up(bands, (int64_t)variant->streams * STREAM_BANDS),
                                    target->thread_hint));
  return min_i64(tasks, bands);
}

bool packed_schedule(Planner *planner, const Fusion *fusion) {
  if (!fusion_unpacks(fusion) || !has_plain_sums(fusion)) return false;
  PackedVariant variant = {axes_last(fusion_outer_axes(fusion))};
  if (variant.band_axis == NONE || fusion->extents[variant.band_axis] > WIDEST_BAND ||
      !find_axes(fusion, &variant))
    return false;
  variant.band = (int32_t)fusion->extents[variant.band_axis];
  choose_tile(planner->target, fusion, &variant);
  choose_streams(planner->target, &variant);
  if (variant.band % (variant.vectors * variant.lanes) != 0) return false;

  int64_t items = variant.item_axis == NONE ? 1 : fusion->extents[variant.item_axis];
  uint32_t looped_axes = fusion->inner & ~variant.unrolled_axes;
  LaunchShape shape = {
      &cpu_packed,
      &variant,
      sizeof variant,
      .literal_axes = 1u << variant.band_axis,
      .fixed_axes = variant.unrolled_axes | (looped_axes ? 1u << axes_last(looped_axes) : 0),
      .group_count = {[PACKED_BANDS] = count_band_tasks(planner->target, fusion, &variant),
                      [PACKED_ITEMS] = divide_up(items, TASK_ITEMS)}};
  planner_launch(planner, fusion, &shape);
  return true;
}
