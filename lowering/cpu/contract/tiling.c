/* Tries each axis as the columns, and takes the one that a rough count of cycles favours. */
#include "lowering/cpu/contract/tiling.h"

#include "support/integers.h"

/* Cycles for each vector. A core starts two multiply-adds in a cycle, and one store or two
 * shuffles; a gather or a scatter takes about two cycles for each lane. */
enum {
  COPY_CYCLES = 2,
  TRANSPOSE_CYCLES = 6,
  GATHER_CYCLES = 32,
  /* Setting up a strip, and the mispredicted ends of its loops. */
  STRIP_CYCLES = 40,
  /* For each dot product of a tile. */
  LANE_SUM_CYCLES = 3,
};

/* With no more rows than this, reading the column factor again for each strip beats packing it. */
enum { FEW_ROWS = 16 };

static const Access *factor_access(const Fusion *fusion, int side) {
  return &fusion->accesses[factor_of(fusion, side).access];
}

/* The outer axes along which only this side moves. */
static uint32_t own_axes(const Fusion *fusion, int side) {
  return access_axes(factor_access(fusion, side)) & ~access_axes(factor_access(fusion, !side)) &
         fusion_outer_axes(fusion);
}

static bool is_contiguous(const Fusion *fusion, int side, uint32_t axes) {
  const Access *access = factor_access(fusion, side);
  return access->strides[axes_last(axes)] == 1 && access_is_even(fusion, access, axes);
}

static bool epilogue_is_even(const Fusion *fusion, uint32_t axes) {
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++)
    if (!(access_axes(access) & fusion->inner) && !access_is_even(fusion, access, axes))
      return false;
  return true;
}

static Reading choose_reading(const Fusion *fusion, const TileVariant *variant) {
  int side = !variant->row_side;
  bool has_few_rows = fusion_size(fusion, variant->row_axes) <= FEW_ROWS;
  if (is_contiguous(fusion, side, 1u << variant->column_axis))
    return has_few_rows && variant->depth_is_even[side] ? READ_IN_PLACE : READ_PACKED;
  if (!is_contiguous(fusion, side, fusion->inner)) return READ_PACKED;
  bool suits_dots =
      is_contiguous(fusion, !side, fusion->inner) && variant->lanes >= TILE_DOT_COLUMNS;
  return has_few_rows && suits_dots ? READ_DOTS : READ_TRANSPOSED;
}

static Staging choose_staging(const Fusion *fusion, const TileVariant *variant) {
  Factor factor = factor_of(fusion, variant->row_side);
  bool has_casts = factor.expr != factor.source;
  if (variant->reading == READ_DOTS) return STAGE_NOTHING;
  if (is_contiguous(fusion, variant->row_side, fusion->inner))
    return has_casts ? STAGE_ALONG_DEPTH : STAGE_NOTHING;
  if (is_contiguous(fusion, variant->row_side, variant->row_axes)) return STAGE_ALONG_ROWS;
  return has_casts ? STAGE_SINGLY : STAGE_NOTHING;
}

/* The sums take three quarters of the registers. x86 has no pointers for more than 8 rows. */
static void shape_tile(const Target *target, const Fusion *fusion, TileVariant *variant) {
  bool is_roomy = target->vector_registers >= 32;
  variant->vectors = is_roomy ? TILE_MOST_VECTORS : 2;
  variant->height = is_roomy ? TILE_MOST_HEIGHT : 6;
  if (variant->reading == READ_DOTS) {
    variant->vectors = 1;
    variant->height = is_roomy ? 4 : 3;
  } else if (fusion->extents[variant->column_axis] <= variant->lanes) {
    variant->vectors = 1;
    variant->height = TILE_MOST_HEIGHT;
  }
}

static TileVariant assign_roles(const Target *target, const Fusion *fusion, int row_side,
                                int column_axis) {
  int64_t bytes = dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype);
  TileVariant variant = {row_side, own_axes(fusion, row_side), column_axis,
                         (int32_t)min_i64(target->vector_bytes / bytes, LOOP_MAX_LANES)};
  for (int side = 0; side < 2; side++)
    variant.depth_is_even[side] =
        access_is_even(fusion, factor_access(fusion, side), fusion->inner);
  if (axis_in(variant.row_axes, axes_last(fusion_outer_axes(fusion))))
    variant.run_axes = variant.row_axes;
  while (variant.run_axes && !epilogue_is_even(fusion, variant.run_axes))
    variant.run_axes &= variant.run_axes - 1;
  variant.reading = choose_reading(fusion, &variant);
  variant.staging = choose_staging(fusion, &variant);
  variant.prefetches = tile_packs(&variant);
  shape_tile(target, fusion, &variant);
  return variant;
}

static int cycles_to_move(int64_t stride, bool is_transposed) {
  if (is_transposed) return TRANSPOSE_CYCLES;
  return stride == 1 ? COPY_CYCLES : stride == 2 ? 2 * COPY_CYCLES : GATHER_CYCLES;
}

/* For one row and one vector of columns. */
static double multiplying_cycles(const Tiling *tiling) {
  int lanes = tiling->variant.lanes;
  if (tiling->variant.reading == READ_DOTS)
    return 0.6 * (double)round_up(tiling->depth, lanes) + lanes * LANE_SUM_CYCLES;
  /* A tile one vector wide needs a load for each multiply-add. */
  return (tiling->columns <= lanes ? 0.65 : 0.5) * (double)tiling->depth;
}

static Tiling estimate(const Fusion *fusion, TileVariant variant) {
  Tiling tiling = {variant,
                   fusion_size(fusion, variant.row_axes),
                   fusion->extents[variant.column_axis],
                   fusion_size(fusion, fusion->inner),
                   fusion_size(fusion, tile_batch_axes(fusion, &variant)),
                   dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype)};
  int64_t read = factor_access(fusion, !variant.row_side)->strides[variant.column_axis];
  int64_t stored = fusion->accesses[fusion->stores[0].access].strides[variant.column_axis];
  double vectors = (double)divide_up(tiling.columns, variant.lanes), depth = (double)tiling.depth;
  if (variant.reading == READ_DOTS)
    vectors = (double)round_up(tiling.columns, TILE_DOT_COLUMNS) / variant.lanes;
  double staged[] = {0, 1.0 / variant.lanes, 2.0 / variant.height, 1};

  double row = (double)STRIP_CYCLES / variant.height +
               depth * staged[variant.staging] * COPY_CYCLES +
               vectors * (multiplying_cycles(&tiling) + cycles_to_move(stored, variant.run_axes));
  double column =
      tile_packs(&variant) ? cycles_to_move(read, variant.reading == READ_TRANSPOSED) : 1;
  tiling.cycles = (double)tiling.batch *
                  ((double)round_up(tiling.rows, variant.height) * row + vectors * depth * column);
  return tiling;
}

bool tiling_choose(const Target *target, const Fusion *fusion, Tiling *tiling) {
  if (dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype) < (int64_t)sizeof(float) ||
      factor_of(fusion, 0).access == NONE || factor_of(fusion, 1).access == NONE)
    return false;
  uint32_t own[] = {own_axes(fusion, 0), own_axes(fusion, 1)};
  /* A product with a vector uses nothing twice, so memory sets its pace in plain loops too. */
  if (!own[0] || !own[1]) return false;
  bool is_found = false;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(own[0] | own[1], axis)) continue;
    Tiling other = estimate(fusion, assign_roles(target, fusion, axis_in(own[0], axis), axis));
    /* A near tie goes to the later axis, so that like shapes share a kernel. */
    if (is_found && other.cycles > 0.97 * tiling->cycles) continue;
    *tiling = other;
    is_found = true;
  }
  return true;
}
