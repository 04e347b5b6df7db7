/* Tries each axis as the columns, and takes the one that a rough count of cycles favours. */
#include "lowering/cpu/contract/tiling.h"

#include "lowering/cpu/contract/crossed.h"
#include "support/integers.h"

/* Cycles for each vector. A core starts two multiply-adds in a cycle, and one store or two
 * shuffles; a gather or a scatter takes about two cycles for each lane. */
enum {
  LOAD_CYCLES = 1,
  COPY_CYCLES = 2,
  TRANSPOSE_CYCLES = 6,
  GATHER_CYCLES = 32,
  DECODE_CYCLES = 2,
  /* Setting up a strip, and the mispredicted ends of its loops. */
  STRIP_CYCLES = 40,
  /* For each dot product of a tile. */
  LANE_SUM_CYCLES = 3,
  /* A depthwise tile loads a whole vector for each multiply-add, and its sums are short. */
  DEPTHWISE_SLOWNESS = 2,
};

/* With no more rows than this, reading the column factor in place is as fast as reading panels. A
 * factor of 16-bit floats has half their bytes. */
enum { FEW_ROWS = 4, FEW_ROWS_OF_NARROW_FACTOR = 16 };

/* Up to here, decoding again for every few rows costs less than making panels. */
enum { FEW_ROWS_DECODED_ALONG_DEPTH = 16, FEW_ROWS_DECODED_ALONG_COLUMNS = 12 };

/* For each multiply-add on vectors. Dot products and tiles one vector wide wait for their loads. */
static const double FULL_SPEED_CYCLES = 0.5, DOT_CYCLES = 0.6, NARROW_CYCLES = 0.65;

/* See takes_line_per_depth. */
static const double SCATTERED_SLOWNESS = 1.25;

/* A near tie goes to the later axis, so that like shapes share a kernel. */
static const double CLEAR_GAIN = 0.97;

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
    if (access_is_per_row(fusion, access) && !access_is_even(fusion, access, axes)) return false;
  return true;
}

static Reading choose_reading(const Fusion *fusion, const TileVariant *variant) {
  int side = !variant->row_side;
  bool is_narrow =
      factor_access(fusion, side)->dtype != fusion->exprs[contraction_of(fusion)].dtype;
  int64_t few_rows = is_narrow ? FEW_ROWS_OF_NARROW_FACTOR : FEW_ROWS;
  bool has_few_rows = fusion_size(fusion, variant->row_axes) <= few_rows && !variant->is_depthwise;
  if (factor_access(fusion, side)->strides[variant->column_axis] == 1)
    return has_few_rows && variant->depth_is_even[side] ? READ_IN_PLACE : READ_PACKED;
  if (!is_contiguous(fusion, side, fusion->inner)) return READ_PACKED;
  bool suits_dots =
      is_contiguous(fusion, !side, fusion->inner) && variant->shape.lanes >= TILE_DOT_COLUMNS;
  return has_few_rows && suits_dots ? READ_DOTS : READ_TRANSPOSED;
}

static StripCopy choose_strip_copy(const Fusion *fusion, const TileVariant *variant) {
  Factor factor = factor_of(fusion, variant->row_side);
  bool has_casts = factor.expr != factor.source;
  if (variant->reading == READ_DOTS || variant->is_depthwise) return COPY_NOTHING;
  if (is_contiguous(fusion, variant->row_side, fusion->inner))
    return has_casts ? COPY_ALONG_DEPTH : COPY_NOTHING;
  if (is_contiguous(fusion, variant->row_side, variant->row_axes)) return COPY_ALONG_ROWS;
  return has_casts ? COPY_SINGLY : COPY_NOTHING;
}

/* A table of depths takes two more pointers. Short of those, or with unrolled copies, LLVM makes
 * all the loads before the first multiply-add, and spills the sums. */
static void make_room_for_table(TileVariant *variant) {
  if (variant->depth_is_even[variant->row_side] || variant->shape.vectors == 1) return;
  variant->shape.unroll = 1;
  variant->shape.height = (int32_t)min_i64(variant->shape.height, TILE_MOST_HEIGHT - 1);
}

/* Two vectors of a weight's low tile have too few sums for a loop that also reads a table. */
static bool is_narrow_convolution(const Fusion *fusion, const TileVariant *variant) {
  return !variant->depth_is_even[variant->row_side] && variant->shape.vectors == 2 &&
         tile_count(&variant->shape, fusion->extents[variant->column_axis]) == 1;
}

static void finish_variant(const Target *target, const Fusion *fusion, TileVariant *variant) {
  variant->shape = tile_shape(target, dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype),
                              variant->is_depthwise ? 1 : fusion->extents[variant->column_axis]);
  for (int side = 0; side < 2; side++)
    variant->depth_is_even[side] =
        access_is_even(fusion, factor_access(fusion, side), fusion->inner);
  variant->reading = choose_reading(fusion, variant);
  variant->strip_copy = choose_strip_copy(fusion, variant);
  variant->prefetches = tile_packs(variant) && !variant->is_depthwise;
  if (variant->is_like_weight && tile_packs(variant) && !is_narrow_convolution(fusion, variant))
    variant->shape = tile_shape_for_weight(target, variant->shape);
  if (variant->reading == READ_IN_PLACE && fusion_size(fusion, variant->row_axes) <= FEW_ROWS)
    variant->shape.height = FEW_ROWS;
  make_room_for_table(variant);
  if (variant->reading != READ_DOTS) return;
  variant->shape.vectors = 1;
  /* With 16 registers a tall tile has few columns, too few to share the casts of its rows. */
  Factor rows = factor_of(fusion, variant->row_side);
  bool is_low = target->vector_registers < 32 && rows.expr != rows.source;
  variant->shape.height = is_low ? FEW_ROWS / 2 : FEW_ROWS;
}

static uint32_t find_run_axes(const Fusion *fusion, uint32_t row_axes) {
  uint32_t axes = axis_in(row_axes, axes_last(fusion_outer_axes(fusion))) ? row_axes : 0;
  while (axes && !epilogue_is_even(fusion, axes))
    axes &= axes - 1;
  return axes;
}

static TileVariant assign_roles(const Target *target, const Fusion *fusion, int row_side,
                                int column_axis) {
  TileVariant variant = {row_side, own_axes(fusion, row_side), column_axis};
  variant.run_axes = find_run_axes(fusion, variant.row_axes);
  variant.is_like_weight = !variant.run_axes && own_axes(fusion, !row_side) == 1u << column_axis;
  finish_variant(target, fusion, &variant);
  return variant;
}

static int cycles_to_move(int64_t stride, bool is_transposed) {
  if (is_transposed) return TRANSPOSE_CYCLES;
  return stride == 1 ? COPY_CYCLES : stride == 2 ? 2 * COPY_CYCLES : GATHER_CYCLES;
}

/* For one row and one vector of columns. */
static double multiplying_cycles(const Tiling *tiling) {
  int lanes = tiling->variant.shape.lanes;
  if (tiling->variant.reading == READ_DOTS)
    return DOT_CYCLES * (double)round_up(tiling->depth, lanes) + lanes * LANE_SUM_CYCLES;
  return (tiling->columns <= lanes ? NARROW_CYCLES : FULL_SPEED_CYCLES) * (double)tiling->depth;
}

static Tiling estimate(const Fusion *fusion, TileVariant variant) {
  Tiling tiling = {variant,
                   fusion_size(fusion, variant.row_axes),
                   fusion_size(fusion, tile_column_axes(&variant)),
                   fusion_size(fusion, fusion->inner),
                   fusion_size(fusion, tile_batch_axes(fusion, &variant)),
                   dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype)};
  int64_t read = tile_decodes(&variant)
                     ? 1
                     : factor_access(fusion, !variant.row_side)->strides[variant.column_axis];
  int64_t stored = fusion->accesses[fusion->stores[0].access].strides[variant.column_axis];
  double vectors = (double)divide_up(tiling.columns, variant.shape.lanes),
         depth = (double)tiling.depth;
  if (variant.reading == READ_DOTS)
    vectors = (double)round_up(tiling.columns, TILE_DOT_COLUMNS) / variant.shape.lanes;
  double copied[] = {0, 1.0 / variant.shape.lanes, 2.0 / variant.shape.height, 1};

  double row = (double)STRIP_CYCLES / variant.shape.height +
               depth * copied[variant.strip_copy] * COPY_CYCLES +
               vectors * (multiplying_cycles(&tiling) + cycles_to_move(stored, variant.run_axes));
  tiling.packing_cycles =
      tile_packs(&variant) ? cycles_to_move(read, variant.reading == READ_TRANSPOSED) : LOAD_CYCLES;
  if (tile_decodes(&variant)) tiling.packing_cycles += DECODE_CYCLES;
  /* A weight's panels are likely to be kept. The choice cannot depend on whether they are. */
  double column = variant.is_like_weight ? LOAD_CYCLES : tiling.packing_cycles;
  tiling.cycles =
      (double)tiling.batch *
      ((double)tile_rows_computed(&variant.shape, tiling.rows) * row + vectors * depth * column);
  return tiling;
}

/* Lets a strip slide along the lines of its windows, if those are short and overlap. */
static void find_windows(const Fusion *fusion, TileVariant *variant) {
  const int64_t *strides = factor_access(fusion, variant->row_side)->strides;
  int along = axes_last(variant->row_axes), within = axes_last(fusion->inner);
  int64_t width = fusion->extents[within];
  if (width > TILE_WIDEST_WINDOW || fusion->extents[along] < TILE_SLIDING_HEIGHT ||
      fusion_size(fusion, fusion->inner) > TILE_MOST_DEPTH)
    return;
  if (strides[along] != strides[within] && strides[along] != 2 * strides[within]) return;
  variant->window_width = (int32_t)width;
  variant->shape.height = TILE_SLIDING_HEIGHT;
}

/* One factor stands still along the rows, and both move along the last outer axis. */
static bool choose_depthwise(const Target *target, const Fusion *fusion, int row_side,
                             Tiling *tiling) {
  TileVariant variant = {row_side, own_axes(fusion, row_side), axes_last(fusion_outer_axes(fusion)),
                         .is_depthwise = true};
  if (variant.column_axis == NONE ||
      factor_access(fusion, row_side)->strides[variant.column_axis] != 1 ||
      factor_access(fusion, !row_side)->strides[variant.column_axis] == 0 ||
      fusion_size(fusion, variant.row_axes) < TILE_MOST_HEIGHT)
    return false;
  finish_variant(target, fusion, &variant);
  find_windows(fusion, &variant);
  *tiling = estimate(fusion, variant);
  tiling->cycles *= DEPTHWISE_SLOWNESS;
  return true;
}

/* Whether a strip that is read where it lies has a new cache line at each depth. */
static bool takes_line_per_depth(const Fusion *fusion, const TileVariant *variant) {
  const Access *access = factor_access(fusion, variant->row_side);
  return variant->strip_copy == COPY_NOTHING &&
         access->strides[axes_last(fusion->inner)] >= LOOP_MAX_LANES;
}

/* A task's own memory is in its cache, and is laid out so that lines do not push each other out. */
static void spare_copy(const Fusion *fusion, uint64_t private_accesses, TileVariant *variant) {
  Factor factor = factor_of(fusion, variant->row_side);
  if (private_accesses && private_accesses >> factor.access & 1 && factor.expr == factor.source)
    variant->strip_copy = COPY_NOTHING;
}

static bool choose(const Target *target, const Fusion *fusion, uint64_t private_accesses,
                   bool may_cross, Tiling *tiling) {
  if (dtype_bytes(fusion->exprs[contraction_of(fusion)].dtype) < (int64_t)sizeof(float) ||
      factor_of(fusion, 0).access == NONE || factor_of(fusion, 1).access == NONE)
    return false;
  uint32_t own[] = {own_axes(fusion, 0), own_axes(fusion, 1)};
  /* A product with a vector uses nothing twice, so memory sets its pace in plain loops too. */
  if (!own[0] || !own[1]) return choose_depthwise(target, fusion, own[1] != 0, tiling);
  /* A transposed convolution may be depthwise too, with its phases as the batch. */
  bool is_found = choose_depthwise(target, fusion, 0, tiling);
  double lowest = is_found ? tiling->cycles : 0;
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(own[0] | own[1], axis)) continue;
    TileVariant variant = assign_roles(target, fusion, axis_in(own[0], axis), axis);
    bool is_scattered = takes_line_per_depth(fusion, &variant);
    spare_copy(fusion, private_accesses, &variant);
    Tiling other = estimate(fusion, variant);
    if (is_scattered) other.cycles *= SCATTERED_SLOWNESS;
    double cycles = other.cycles * (may_cross ? crossed_share_of_time(target, fusion, &other) : 1);
    if (is_found && cycles > CLEAR_GAIN * lowest) continue;
    lowest = cycles;
    *tiling = other;
    is_found = true;
  }
  return true;
}

bool tiling_choose(const Target *target, const Fusion *fusion, Tiling *tiling) {
  return choose(target, fusion, 0, true, tiling);
}

bool tiling_choose_for_stage(const Target *target, const Fusion *fusion, uint64_t private_accesses,
                             Tiling *tiling) {
  return choose(target, fusion, private_accesses, false, tiling);
}

/* A step takes many lines if they share their words, and else several vectors that share a scale.
 */
static void shape_for_lines(TileVariant *variant) {
  Decoding *decoding = &variant->decoding;
  if (decoding->line_fields > 1) {
    decoding->unroll = 1;
    decoding->unrolls_groups = false;
  } else {
    decoding->lines = (int32_t)min_i64(decoding->lines, DECODING_MOST_LINES / 2);
  }
  variant->shape.vectors = decoding->unroll;
}

Tiling tiling_for_decoding(const Target *target, const Fusion *fusion, int row_side,
                           uint32_t row_axes, const Decoding *decoding) {
  TileVariant variant = {row_side, row_axes, __builtin_ctz(axes_only_last(decoding->column_axes)),
                         .run_axes = find_run_axes(fusion, row_axes), .decoding = *decoding};
  int64_t rows = fusion_size(fusion, row_axes);
  variant.shape = tile_shape(target, sizeof(float), fusion_size(fusion, decoding->column_axes));
  variant.depth_is_even[row_side] =
      access_is_even(fusion, factor_access(fusion, row_side), fusion->inner);
  if (rows > (decoding->runs_along_depth ? FEW_ROWS_DECODED_ALONG_DEPTH
                                         : FEW_ROWS_DECODED_ALONG_COLUMNS)) {
    variant.reading = decoding->runs_along_depth ? READ_TRANSPOSED : READ_PACKED;
    variant.prefetches = true;
    variant.shape = tile_shape_for_weight(target, variant.shape);
    make_room_for_table(&variant);
  } else {
    variant.reading = decoding->runs_along_depth ? READ_DOTS : READ_IN_PLACE;
    int64_t height = divide_up(rows, divide_up(rows, FEW_ROWS));
    variant.shape = (TileShape){variant.shape.lanes, (int32_t)height, .vectors = 1, .unroll = 1};
    if (!decoding->runs_along_depth) shape_for_lines(&variant);
  }
  variant.strip_copy = choose_strip_copy(fusion, &variant);
  if (variant.reading == READ_DOTS && !is_contiguous(fusion, row_side, fusion->inner))
    variant.strip_copy = COPY_SINGLY;
  return estimate(fusion, variant);
}
