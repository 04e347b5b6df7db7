/* Gives the axes of a contraction their roles, by a rough count of cycles, and sizes its blocks. */
#include "lowering/cpu/contract/tiling.h"

#include "support/integers.h"

/* Cycles for each vector. A core starts two multiply-adds in a cycle, and one store or two
 * shuffles; a gather or a scatter takes about two cycles for each lane. */
enum {
  COPY_CYCLES = 2,
  TRANSPOSE_CYCLES = 6,
  GATHER_CYCLES = 32,
  ROW_READ_CYCLES = 2,
};

enum {
  /* Setting up a strip, and the mispredicted ends of its loops. */
  STRIP_CYCLES = 40,
  /* A few microseconds, against about one to share a launch among threads. */
  TASK_CYCLES = 1 << 13,
  /* Tasks are cut finer than the first while that is nearly free, up to the second. */
  FEW_TASKS = 2,
  MANY_TASKS = 64,
  /* A strip of this depth stays in the first-level cache, and its sums lose little accuracy. */
  DEPTH_BLOCK = 512,
  /* Past this, the blocks' sums are themselves too many to add up in order. */
  LONGEST_DEPTH = 1 << 17,
};

/* The outer axes along which only this side moves. */
static uint32_t own_axes(const Fusion *fusion, int side) {
  uint32_t own = access_axes(&fusion->accesses[factor_of(fusion, side).access]);
  uint32_t other = access_axes(&fusion->accesses[factor_of(fusion, !side).access]);
  return own & ~other & fusion_outer_axes(fusion);
}

static bool epilogue_is_even(const Fusion *fusion, uint32_t axes) {
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++)
    if (!(access_axes(access) & fusion->inner) && !access_is_even(fusion, access, axes))
      return false;
  return true;
}

static void shape_tile(const Target *target, const Fusion *fusion, TileVariant *variant) {
  int64_t bytes = dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype);
  variant->lanes = (int32_t)min_i64(target->vector_bytes / bytes, LOOP_MAX_LANES);
  variant->vectors = fusion->extents[variant->column_axis] > variant->lanes ? 2 : 1;
  /* Two multiply-adds of four cycles' latency need 8 sums. x86 has no pointers for more rows. */
  variant->height = target->vector_registers < 32 && variant->vectors > 1 ? 6 : 8;
}

static Staging choose_staging(const Fusion *fusion, const TileVariant *variant) {
  Factor factor = factor_of(fusion, variant->row_side);
  const Access *access = &fusion->accesses[factor.access];
  bool has_casts = factor.expr != factor.source;
  int64_t depth_stride = access->strides[last_axis(fusion->inner)];
  if (depth_stride == 1 && variant->depth_is_even[variant->row_side])
    return has_casts ? STAGE_ALONG_DEPTH : STAGE_NOTHING;
  if (access->strides[last_axis(variant->row_axes)] == 1 &&
      access_is_even(fusion, access, variant->row_axes))
    return STAGE_ALONG_ROWS;
  return has_casts ? STAGE_SINGLY : STAGE_NOTHING;
}

static TileVariant assign_roles(const Target *target, const Fusion *fusion, int row_side,
                                int column_axis) {
  TileVariant variant = {row_side, own_axes(fusion, row_side), column_axis};
  shape_tile(target, fusion, &variant);
  for (int side = 0; side < 2; side++)
    variant.depth_is_even[side] =
        access_is_even(fusion, &fusion->accesses[factor_of(fusion, side).access], fusion->inner);
  const int64_t *strides = fusion->accesses[factor_of(fusion, !row_side).access].strides;
  variant.packs_across = strides[column_axis] != 1 && variant.depth_is_even[!row_side] &&
                         strides[last_axis(fusion->inner)] == 1;
  variant.stores_across = last_axis(variant.row_axes) == last_axis(fusion_outer_axes(fusion));
  while (variant.stores_across && !epilogue_is_even(fusion, variant.row_axes))
    variant.row_axes &= variant.row_axes - 1;
  variant.staging = choose_staging(fusion, &variant);
  return variant;
}

static int cycles_to_move(int64_t stride, bool is_transposed) {
  if (is_transposed) return TRANSPOSE_CYCLES;
  return stride == 1 ? COPY_CYCLES : stride == 2 ? 2 * COPY_CYCLES : GATHER_CYCLES;
}

static Tiling estimate(const Fusion *fusion, TileVariant variant) {
  Tiling tiling = {variant, fusion_size(fusion, variant.row_axes),
                   fusion->extents[variant.column_axis], fusion_size(fusion, fusion->inner),
                   fusion_size(fusion, tile_batch_axes(fusion, &variant))};
  const Access *packed = &fusion->accesses[factor_of(fusion, !variant.row_side).access];
  const Access *stored = &fusion->accesses[fusion->stores[0].access];
  double rows = (double)round_up(tiling.rows, variant.height) * (double)tiling.batch;
  double vectors = (double)round_up(tiling.columns, tile_width(&variant)) / variant.lanes;
  double depth = (double)tiling.depth;

  tiling.packing_cycles =
      (double)tiling.batch * depth * vectors *
      cycles_to_move(packed->strides[variant.column_axis], variant.packs_across);
  double row_cycles = vectors * (depth / 2 + cycles_to_move(stored->strides[variant.column_axis],
                                                            variant.stores_across)) +
                      (double)STRIP_CYCLES / variant.height;
  double staged[] = {0, 1.0 / variant.lanes, 2.0 / variant.height, 1};
  row_cycles += depth * staged[variant.staging] * COPY_CYCLES;
  tiling.cycles = tiling.packing_cycles + rows * row_cycles;
  return tiling;
}

bool tiling_choose(const Target *target, const Fusion *fusion, Tiling *tiling) {
  if (dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype) < (int64_t)sizeof(float) ||
      factor_of(fusion, 0).access == NONE || factor_of(fusion, 1).access == NONE)
    return false;
  uint32_t own[] = {own_axes(fusion, 0), own_axes(fusion, 1)};
  if (!own[0] || !own[1]) return false;

  *tiling = (Tiling){0};
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(own[0] | own[1], axis)) continue;
    Tiling other =
        estimate(fusion, assign_roles(target, fusion, axis_in(own[1], axis) ? 0 : 1, axis));
    /* A near tie goes to the later axis, so that like shapes share a kernel. */
    if (tiling->cycles == 0 || other.cycles < 0.97 * tiling->cycles) *tiling = other;
  }
  return true;
}

/* What halving the blocks of a dimension adds: a second pass over the other factor, and the wait
 * for the larger half. */
static double cost_of_halving(const Tiling *tiling, const int64_t *counts, TileDimension dimension,
                              int64_t units) {
  int64_t parts = 2 * counts[dimension];
  if (parts > units) return tiling->cycles;
  double row_reads = (double)tiling->batch * (double)tiling->rows * (double)tiling->depth /
                     tiling->variant.lanes * ROW_READ_CYCLES;
  double passes[] = {[TILE_COLUMNS] = row_reads, [TILE_ROWS] = tiling->packing_cycles, 0};
  bool is_first_cut = counts[TILE_COLUMNS] * counts[TILE_ROWS] * counts[TILE_BATCH] == 1;
  double imbalance = is_first_cut && units % 2 ? tiling->cycles / (double)units : 0;
  return passes[dimension] * (double)counts[dimension] + imbalance;
}

static void cut_for_threads(const Tiling *tiling, const int64_t *units, int64_t *counts) {
  for (;;) {
    int64_t tasks = counts[TILE_COLUMNS] * counts[TILE_ROWS] * counts[TILE_BATCH];
    if (tasks >= MANY_TASKS || tiling->cycles < 2.0 * TASK_CYCLES * (double)tasks) return;
    TileDimension best = TILE_BATCH;
    for (TileDimension other = TILE_COLUMNS; other < TILE_BATCH; other++)
      if (cost_of_halving(tiling, counts, other, units[other]) <
          cost_of_halving(tiling, counts, best, units[best]))
        best = other;
    double affordable = tasks < FEW_TASKS ? 0.5 : 0.01;
    if (cost_of_halving(tiling, counts, best, units[best]) >= affordable * tiling->cycles) return;
    counts[best] *= 2;
  }
}

/* An even count, where there are units enough, leaves no thread of two with a task more. */
static int64_t count_blocks(int64_t units, int64_t most) {
  int64_t blocks = divide_up(units, max_i64(most, 1));
  return blocks == 1 ? 1 : min_i64(round_up(blocks, 2), units);
}

LaunchShape tiling_shape(const Target *target, const Fusion *fusion, const Tiling *tiling,
                         bool for_threads) {
  const TileVariant *variant = &tiling->variant;
  int vector_axis = variant->stores_across ? last_axis(variant->row_axes) : variant->column_axis;
  LaunchShape shape = {&cpu_tiles, variant, sizeof *variant,
                       1u << variant->column_axis | 1u << last_axis(fusion->inner) |
                           1u << vector_axis,
                       .parameter_count = TILE_PARAMETER_COUNT};
  int64_t blocks = divide_up(tiling->depth, DEPTH_BLOCK);
  int64_t depth = round_up(divide_up(tiling->depth, blocks), LOOP_MAX_LANES);
  shape.parameters[TILE_DEPTH_BLOCK] = depth;

  int64_t width = tile_width(variant),
          bytes = dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype);
  int64_t packed = min_i64(target->cache_bytes[1] / 2, TILE_MOST_BYTES) / bytes;
  int64_t columns = clamp_i64(packed / depth, width, TILE_MOST_COLUMNS);
  int64_t units[] = {divide_up(tiling->columns, width), divide_up(tiling->rows, variant->height),
                     tiling->batch};
  int64_t *counts = shape.group_count;
  counts[TILE_COLUMNS] = count_blocks(units[TILE_COLUMNS], columns / width);
  columns = divide_up(units[TILE_COLUMNS], counts[TILE_COLUMNS]) * width;
  int64_t rows = min_i64(TILE_MOST_BYTES / bytes / columns, TILE_MOST_ROWS);
  counts[TILE_ROWS] = count_blocks(units[TILE_ROWS], rows / variant->height);
  counts[TILE_BATCH] = 1;
  if (for_threads) cut_for_threads(tiling, units, counts);
  return shape;
}

int64_t tiling_depth_parts(const Tiling *tiling) {
  /* A part must be deep enough to dwarf storing its sums and loading them again. */
  int64_t parts = 1, side = max_i64(tiling->rows, tiling->columns) * tiling->batch;
  while (parts < MANY_TASKS && tiling->depth / (2 * parts) >= max_i64(DEPTH_BLOCK, 8 * side))
    parts *= 2;
  return max_i64(parts, divide_up(tiling->depth, LONGEST_DEPTH));
}
