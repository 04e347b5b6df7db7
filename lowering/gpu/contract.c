/* Schedules a contraction: as a tiled product if both sides are wide enough, else as a reduction.
 */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/matmul.h"
#include "support/integers.h"

enum {
  /* With less, most of a tile would be padding. */
  NARROWEST_SIDE = 8,
  SHALLOWEST_DEPTH = 4,
  /* A shallower share is not worth a second launch. */
  SHALLOWEST_SPLIT = 256,
  /* A longer sum loses accuracy. */
  DEEPEST_SUM = 1 << 15,
  /* With sub-groups this wide an item has 255 registers. With narrower ones, as Intel's, it has
   * 128, in which 8x8 sums and their addresses do not fit. */
  SUBGROUP_FOR_LARGE_BLOCKS = 32,
  /* Each axis takes registers for its addresses. This many are a convolution's in two dimensions.
   */
  CONVOLUTION_DEPTH_AXES = 3,
};

/* A decoded factor goes by its codes. */
static bool is_dense_in_depth(Arena *arena, const Fusion *fusion, int expr) {
  int access = fusion_largest_load(fusion, fusion_needs(arena, fusion, expr));
  return access != NONE && access_is_dense_in_depth(fusion, &fusion->accesses[access]);
}

static MatmulVariant find_sides(Arena *arena, const Fusion *fusion) {
  uint32_t outer = fusion_outer_axes(fusion), axes[2];
  int64_t largest_count = max_i64(fusion_size(fusion, outer), fusion_size(fusion, fusion->inner));
  MatmulVariant variant = {gpu_is_small(largest_count), contraction_of(fusion),
                           MATMUL_MOST_FETCHES};
  const int16_t *operands = fusion->exprs[variant.contraction].operands;
  for (int i = 0; i < 2; i++)
    axes[i] = gpu_expr_axes(arena, fusion, operands[i]) & outer;
  bool swaps = (axes[0] & ~axes[1]) > (axes[1] & ~axes[0]); /* the columns have the last axis */
  for (int i = 0; i < 2; i++)
    variant.sides[i ^ swaps] =
        (MatmulSide){operands[i], axes[i] & ~axes[!i],
                     is_dense_in_depth(arena, fusion, operands[i]), .vectors = 1};
  return variant;
}

static int64_t count_tiles(const Fusion *fusion, const MatmulVariant *variant) {
  int64_t tiles = fusion_size(fusion, fusion_outer_axes(fusion));
  for (int i = 0; i < 2; i++) {
    int64_t side = fusion_size(fusion, variant->sides[i].axes);
    tiles = tiles / side * divide_up(side, matmul_tile_side(variant));
  }
  return tiles;
}

static int64_t narrower_side(const Fusion *fusion, const MatmulVariant *variant) {
  return min_i64(fusion_size(fusion, variant->sides[0].axes),
                 fusion_size(fusion, variant->sides[1].axes));
}

static bool fits_device(const Target *target, lt_dtype dtype, const MatmulVariant *variant) {
  return matmul_group_size(variant) <= target->max_group_size &&
         2 * matmul_panel_elements(variant) * dtype_bytes(dtype) <= target->local_bytes;
}

static MatmulVariant choose_variant(Planner *planner, const Fusion *fusion) {
  const Target *target = planner->target;
  MatmulVariant variant = find_sides(planner->arena, fusion), large = variant;
  lt_dtype dtype = fusion->exprs[variant.contraction].dtype;
  bool has_registers = target->subgroup_size >= SUBGROUP_FOR_LARGE_BLOCKS;
  bool is_wide = dtype_bytes(dtype) > 4;
  int depth_axes = __builtin_popcount(fusion->inner);
  if (!has_registers && (is_wide || depth_axes >= CONVOLUTION_DEPTH_AXES)) variant.fetches /= 2;
  if (is_wide || (!has_registers && depth_axes > CONVOLUTION_DEPTH_AXES)) return variant;

  large.sides[0].vectors = has_registers ? 2 : 1;
  large.sides[1].vectors = 2;
  bool fills_device = narrower_side(fusion, &large) >= matmul_tile_side(&large) &&
                      count_tiles(fusion, &large) >= target->compute_units;
  return fits_device(target, dtype, &large) && fills_device ? large : variant;
}

static bool suits_tiles(const Target *target, const Fusion *fusion, const MatmulVariant *variant) {
  lt_dtype dtype = fusion->exprs[variant->contraction].dtype;
  return dtype != LT_BOOL && fits_device(target, dtype, variant) &&
         narrower_side(fusion, variant) >= NARROWEST_SIDE &&
         fusion_size(fusion, fusion->inner) >= SHALLOWEST_DEPTH;
}

static void launch_tiles(Planner *planner, Fusion *fusion) {
  MatmulVariant variant = choose_variant(planner, fusion);
  uint32_t literal_axes = gpu_last_axis(fusion->inner) | gpu_last_axis(variant.sides[0].axes) |
                          gpu_last_axis(variant.sides[1].axes);
  gpu_launch(planner, fusion,
             (LaunchShape){&gpu_matmul, &variant, sizeof variant, literal_axes,
                           .group_size = {matmul_group_size(&variant)}},
             count_tiles(fusion, &variant));
}

void gpu_schedule_contract(Planner *planner, Fusion *fusion) {
  MatmulVariant variant = choose_variant(planner, fusion);
  if (!suits_tiles(planner->target, fusion, &variant)) {
    gpu_schedule_reduce(planner, fusion);
    return;
  }
  int64_t depth = fusion_size(fusion, fusion->inner);
  int64_t parts = min_i64(2 * planner->target->compute_units / count_tiles(fusion, &variant),
                          depth / SHALLOWEST_SPLIT);
  if (!gpu_launch_split(planner, fusion, max_i64(parts, divide_up(depth, DEEPEST_SUM)),
                        launch_tiles))
    launch_tiles(planner, fusion);
}
