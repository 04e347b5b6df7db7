/* The gradient of a 3x3 weight by Winograd's method, which is the convolution's transposed.
 *
 * Patches of the input and of the output's gradient become points. For each point a matrix product
 * sums over the patches, and those sums become taps. This finds such gradients, and cuts them into
 * tasks. */
#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/winograd/kernels.h"
#include "lowering/cpu/winograd/winograd.h"

#include <string.h>

enum {
  /* The parts of the patches affect results, so their count ignores that of the threads. */
  ENOUGH_TASKS = 16,
  /* The patches of a part dwarf the making of its taps, and are not too many to add up in order. */
  SMALLEST_PART = 96,
  LARGEST_PART = 1 << 14,
  FEWEST_PATCHES_AT_ONCE = 32,
  FEWEST_OUTPUTS = 64, /* of a task, which transforms the inputs again */
  TASKS_PER_THREAD = 4,
};

/* Of the second-level cache, what the panels take. */
static const double CACHE_SHARE = 0.45;

/* The layouts pass leaves these outer axes. The inner ones are images, if several; down; across. */
enum { OUTPUT_AXIS, TAPS_DOWN_AXIS, TAPS_AND_CHANNELS_AXIS, OUTER_RANK };

/* With the axes and the accesses of the kernel. */
typedef struct Gradient {
  int64_t extents[GRADIENT_RANK];
  Access accesses[GRADIENT_ACCESS_COUNT];
  GradientVariant variant;
} Gradient;

static bool is_bare_product(const Fusion *fusion) {
  return factors_are_plain_float32(fusion) && fusion->store_count == 1 &&
         fusion->stores[0].value == contraction_of(fusion) &&
         fusion->accesses[fusion->stores[0].access].strides[TAPS_AND_CHANNELS_AXIS] == 1;
}

static Access over_pixels(const Fusion *fusion, const Access *access, int dense_axis) {
  int down = fusion->rank - 2, across = down + 1;
  Access pixels = {access->buffer, LT_FLOAT32, access->offset,
                   .strides = {down > OUTER_RANK ? access->strides[OUTER_RANK] : 0,
                               access->strides[down], access->strides[across]}};
  pixels.strides[dense_axis] = 1;
  return pixels;
}

static bool match(const Fusion *fusion, Gradient *gradient) {
  int pixel_axes = fusion->rank - OUTER_RANK;
  uint32_t outer = (1u << OUTER_RANK) - 1;
  if (pixel_axes < 2 || pixel_axes > 3 || fusion_outer_axes(fusion) != outer ||
      !is_bare_product(fusion))
    return false;
  const Access *outputs = factor_access(fusion, 0);
  const Access *inputs = factor_access(fusion, 1);
  int64_t channels = inputs->strides[fusion->rank - 1], columns = fusion->extents[OUTPUT_AXIS];
  *gradient = (Gradient){{pixel_axes == 3 ? fusion->extents[OUTER_RANK] : 1,
                          fusion->extents[fusion->rank - 2], fusion->extents[fusion->rank - 1],
                          columns, channels},
                         {over_pixels(fusion, outputs, GRADIENT_OUTPUTS),
                          over_pixels(fusion, inputs, GRADIENT_CHANNELS)}};
  return (access_axes(outputs) & outer) == 1u << OUTPUT_AXIS &&
         outputs->strides[OUTPUT_AXIS] == 1 && inputs->strides[OUTPUT_AXIS] == 0 &&
         inputs->strides[TAPS_DOWN_AXIS] == inputs->strides[fusion->rank - 2] &&
         inputs->strides[TAPS_AND_CHANNELS_AXIS] == 1 &&
         fusion->extents[TAPS_DOWN_AXIS] == GRADIENT_TAPS &&
         fusion->extents[TAPS_AND_CHANNELS_AXIS] == GRADIENT_TAPS * channels &&
         min_i64(channels, columns) >= WINOGRAD_FEWEST_CHANNELS;
}

static int64_t count_patches(const Gradient *gradient, int side) {
  const int64_t *extents = gradient->extents;
  return extents[GRADIENT_IMAGES] * divide_up(extents[GRADIENT_DOWN], side) *
         divide_up(extents[GRADIENT_ACROSS], side);
}

/* Its rows are outputs, of which a task has one vector in hand. */
static TileShape choose_tile(const Target *target, int64_t channels) {
  TileShape tile = tile_shape_for_weight(target, tile_shape(target, sizeof(float), channels));
  tile.height = (int32_t)min_i64(tile.height, tile.lanes);
  return tile;
}

/* 0 if the direct way is as good. */
static int choose_side(const Fusion *fusion, const Gradient *gradient) {
  int lanes = gradient->variant.shape.lanes, best = 0;
  double outputs = (double)round_up(gradient->extents[GRADIENT_OUTPUTS], lanes);
  double channels = (double)round_up(gradient->extents[GRADIENT_CHANNELS], lanes);
  double lowest = WINOGRAD_CLEAR_GAIN * (double)fusion_size(fusion, fusion_all_axes(fusion)) /
                  WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
  for (int side = 2; side <= GRADIENT_MOST_SIDE; side += 2) {
    double patches = (double)count_patches(gradient, side);
    double products = patches * outputs * channels / WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
    double transformed = patches * (outputs + channels) + outputs * channels;
    double cycles = (double)winograd_points(gradient_method(side)) *
                    (products + transformed * WINOGRAD_TRANSFORM_CYCLES);
    if (cycles >= lowest) continue;
    best = side;
    lowest = cycles;
  }
  return best;
}

static LaunchShape cut_into_tasks(const Target *target, const Gradient *gradient) {
  const TileShape *tile = &gradient->variant.shape;
  int side = gradient->variant.side;
  int64_t width = (int64_t)tile->vectors * tile->lanes,
          outputs = gradient->extents[GRADIENT_OUTPUTS];
  int64_t tiles = tile_count(tile, gradient->extents[GRADIENT_CHANNELS]);
  int64_t room = (int64_t)(CACHE_SHARE * (double)target->cache_bytes[1]) /
                 (winograd_points(gradient_method(side)) * (int64_t)sizeof(float));
  LaunchShape shape = {&cpu_winograd_gradient, &gradient->variant, sizeof gradient->variant,
                       .parameter_count = 1};
  int64_t *counts = shape.group_count;
  int64_t channels = clamp_i64(room / FEWEST_PATCHES_AT_ONCE, width, GRADIENT_MOST_CHANNELS);
  counts[GRADIENT_CHANNEL_TASKS] = divide_up(tiles, channels / width);
  channels = min_i64(divide_up(tiles, counts[GRADIENT_CHANNEL_TASKS]) * width,
                     round_up(gradient->extents[GRADIENT_CHANNELS], tile->lanes));

  int64_t patches = count_patches(gradient, side),
          most_output_tasks = divide_up(outputs, FEWEST_OUTPUTS);
  int64_t parts = min_i64(ENOUGH_TASKS / (counts[GRADIENT_CHANNEL_TASKS] * most_output_tasks),
                          patches / SMALLEST_PART);
  parts = counts[GRADIENT_PARTS] = max_i64(parts, divide_up(patches, LARGEST_PART));
  int64_t part = divide_up(patches, parts);
  shape.parameters[0] =
      divide_up(part, divide_up(part, clamp_i64(room / channels, 1, GRADIENT_MOST_PATCHES)));

  int64_t wanted =
      divide_up(TASKS_PER_THREAD * target->thread_hint, counts[GRADIENT_CHANNEL_TASKS] * parts);
  counts[GRADIENT_OUTPUT_TASKS] =
      clamp_i64(wanted, divide_up(outputs, GRADIENT_MOST_OUTPUTS), most_output_tasks);
  return shape;
}

/* Returns where the parts lie, with the axes of the product and the first inner one for them. */
static Access make_parts(Planner *planner, const Fusion *product, int64_t parts) {
  int64_t taps = fusion_size(product, fusion_outer_axes(product));
  int32_t buffer = planner_temporary(planner, parts * taps * (int64_t)sizeof(float));
  Access access = fusion_dense_access(product, fusion_outer_axes(product), buffer, LT_FLOAT32);
  access.strides[OUTER_RANK] = taps;
  return access;
}

static void add_up_parts(Planner *planner, const Fusion *product, const Access *parts,
                         int64_t count) {
  Arena *arena = planner->arena;
  Fusion total = {FUSION_REDUCE, OUTER_RANK + 1, 1u << OUTER_RANK};
  for (int axis = 0; axis < total.rank; axis++)
    total.extents[axis] = axis < OUTER_RANK ? product->extents[axis] : count;
  Expr sum = {PRIM_REDUCE,
              LT_FLOAT32,
              1,
              .operands = {fusion_add_load(arena, &total, parts)},
              .access = NONE,
              .node = product->exprs[contraction_of(product)].node,
              .attribute = PRIM_ADD};
  fusion_add_store(arena, &total, &product->accesses[product->stores[0].access],
                   fusion_add_expr(arena, &total, sum));
  fusion_coalesce(&total);
  cpu_schedule_loops(planner, &total);
}

static Access over_taps(const Gradient *gradient, const Access *taps) {
  return (Access){taps->buffer, LT_FLOAT32, taps->offset,
                  .strides = {taps->strides[OUTER_RANK], taps->strides[TAPS_DOWN_AXIS],
                              gradient->extents[GRADIENT_CHANNELS], taps->strides[OUTPUT_AXIS], 1}};
}

bool winograd_schedule_gradient(Planner *planner, const Fusion *fusion) {
  const Target *target = planner->target;
  Gradient gradient;
  if (!target->allows_winograd || !match(fusion, &gradient)) return false;
  gradient.variant.shape = choose_tile(target, gradient.extents[GRADIENT_CHANNELS]);
  if (!(gradient.variant.side = choose_side(fusion, &gradient))) return false;

  int64_t lanes = gradient.variant.shape.lanes;
  gradient.variant.is_masked = gradient.extents[GRADIENT_CHANNELS] % lanes != 0 ||
                               gradient.extents[GRADIENT_OUTPUTS] % lanes != 0;
  LaunchShape shape = cut_into_tasks(target, &gradient);
  int64_t parts = shape.group_count[GRADIENT_PARTS];
  Access taps =
      parts > 1 ? make_parts(planner, fusion, parts) : fusion->accesses[fusion->stores[0].access];
  gradient.accesses[GRADIENT_OF_TAPS] = over_taps(&gradient, &taps);
  Fusion kernel = {FUSION_MAP, GRADIENT_RANK, .accesses = gradient.accesses,
                   .access_count = GRADIENT_ACCESS_COUNT};
  memcpy(kernel.extents, gradient.extents, sizeof gradient.extents);
  planner_launch(planner, &kernel, &shape);
  if (parts > 1) add_up_parts(planner, fusion, &taps, parts);
  return true;
}
