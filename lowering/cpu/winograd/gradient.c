/* The gradient of a 3x3 weight by Winograd's method, which is the convolution's transposed.
 *
 * Patches of the input and of the output's gradient become points. For each point a matrix product
 * sums over the patches, and those sums become taps. */
#include "lowering/cpu/contract/contract.h"
#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/winograd/kernels.h"
#include "lowering/cpu/winograd/winograd.h"

enum {
  /* The images go through in batches, whose points take about this much. */
  BATCH_BYTES = 8 << 20,
  /* Points are written, and then read again. */
  TRIPS = 2,
};

/* The layouts pass leaves these outer axes. The inner ones are images, if several; down; across. */
enum { OUTPUT_AXIS, TAPS_DOWN_AXIS, TAPS_AND_CHANNELS_AXIS, OUTER_RANK };

/* A tensor with the axes of the kernel for patches. */
typedef struct Images {
  Access access;
  int64_t height, width, channels;
} Images;

typedef struct Gradient {
  Images inputs, outputs;
  int64_t image_count;
  int side, lanes;
} Gradient;

static Images images_of(const Fusion *fusion, int side, int64_t margin, int64_t channels) {
  const Access *access = &fusion->accesses[factor_of(fusion, side).access];
  int down = fusion->rank - 2, across = down + 1;
  return (Images){{access->buffer, LT_FLOAT32, access->offset,
                   .strides = {down > OUTER_RANK ? access->strides[OUTER_RANK] : 0,
                               access->strides[down], access->strides[across], 1}},
                  fusion->extents[down] + margin,
                  fusion->extents[across] + margin,
                  channels};
}

static bool is_bare_product(const Fusion *fusion) {
  for (int side = 0; side < 2; side++) {
    Factor factor = factor_of(fusion, side);
    if (factor.access == NONE || factor.expr != factor.source ||
        fusion->accesses[factor.access].dtype != LT_FLOAT32)
      return false;
  }
  return fusion->store_count == 1 && fusion->stores[0].value == contraction_of(fusion) &&
         fusion->accesses[fusion->stores[0].access].strides[TAPS_AND_CHANNELS_AXIS] == 1;
}

static bool match(const Fusion *fusion, Gradient *gradient) {
  int pixel_axes = fusion->rank - OUTER_RANK;
  uint32_t outer = (1u << OUTER_RANK) - 1;
  if (pixel_axes < 2 || pixel_axes > 3 || fusion_outer_axes(fusion) != outer ||
      !is_bare_product(fusion))
    return false;
  const Access *outputs = &fusion->accesses[factor_of(fusion, 0).access];
  const Access *inputs = &fusion->accesses[factor_of(fusion, 1).access];
  int64_t channels = inputs->strides[fusion->rank - 1], columns = fusion->extents[OUTPUT_AXIS];
  *gradient = (Gradient){images_of(fusion, 1, WINOGRAD_TAPS - 1, channels),
                         images_of(fusion, 0, 0, columns),
                         pixel_axes == 3 ? fusion->extents[OUTER_RANK] : 1};
  return (access_axes(outputs) & outer) == 1u << OUTPUT_AXIS &&
         outputs->strides[OUTPUT_AXIS] == 1 && inputs->strides[OUTPUT_AXIS] == 0 &&
         inputs->strides[TAPS_DOWN_AXIS] == inputs->strides[fusion->rank - 2] &&
         inputs->strides[TAPS_AND_CHANNELS_AXIS] == 1 &&
         fusion->extents[TAPS_DOWN_AXIS] == WINOGRAD_TAPS &&
         fusion->extents[TAPS_AND_CHANNELS_AXIS] == WINOGRAD_TAPS * channels &&
         min_i64(channels, columns) >= WINOGRAD_FEWEST_CHANNELS;
}

static int64_t patches_per_image(const Gradient *gradient, int side) {
  return divide_up(gradient->outputs.height, side) * divide_up(gradient->outputs.width, side);
}

static int64_t image_bytes(const Gradient *gradient, int side) {
  return winograd_points(side) * patches_per_image(gradient, side) *
         (gradient->inputs.channels + gradient->outputs.channels) * (int64_t)sizeof(float);
}

/* 0 if the direct way is as good. */
static int choose_side(const Fusion *fusion, const Gradient *gradient) {
  double per_cycle = (double)gradient->lanes * WINOGRAD_MULTIPLY_ADDS_PER_CYCLE;
  double images = (double)gradient->image_count;
  double lowest =
      WINOGRAD_CLEAR_GAIN * (double)fusion_size(fusion, fusion_all_axes(fusion)) / per_cycle;
  int best = 0;
  for (int side = 2; side <= WINOGRAD_MOST_SIDE; side += 2) {
    double sums = (double)(winograd_points(side) * gradient->inputs.channels) *
                  (double)gradient->outputs.channels;
    double sums_bytes = sums * sizeof(float), points_bytes = (double)image_bytes(gradient, side);
    double cycles = sums * images * (double)patches_per_image(gradient, side) / per_cycle +
                    TRIPS * (images * points_bytes + sums_bytes) / WINOGRAD_FAR_BYTES_PER_CYCLE;
    if (cycles >= lowest || sums_bytes + points_bytes > WINOGRAD_MOST_SCRATCH_BYTES) continue;
    best = side;
    lowest = cycles;
  }
  return best;
}

/* A matrix for each point, an odd number of cache lines apart. Its rows count as images. */
static Images make_points(Planner *planner, int side, int64_t rows, int64_t channels) {
  int64_t span = winograd_span(side);
  int64_t pitch = (divide_up(rows * channels, LOOP_MAX_LANES) | 1) * LOOP_MAX_LANES;
  int32_t buffer = planner_temporary(planner, span * span * pitch * (int64_t)sizeof(float));
  return (Images){
      {buffer, LT_FLOAT32, .strides = {channels, span * pitch, pitch, 1}}, span, span, channels};
}

static void launch_patches(Planner *planner, const Gradient *gradient, PatchKind kind,
                           const Images *source, int64_t images, const Access *target) {
  Access accesses[PATCH_ACCESS_COUNT] = {source->access, *target};
  Fusion fusion = {FUSION_MAP, PATCH_RANK,
                   .extents = {images, source->height, source->width, source->channels},
                   .accesses = accesses, .access_count = PATCH_ACCESS_COUNT};
  PatchVariant variant = {kind, gradient->side, gradient->lanes};
  bool is_one_patch = kind == PATCH_OF_SUMS;
  int64_t downs = is_one_patch ? 1 : divide_up(gradient->outputs.height, gradient->side);
  int64_t acrosses = is_one_patch ? 1 : divide_up(gradient->outputs.width, gradient->side);
  LaunchShape shape = {&cpu_winograd_patches,
                       &variant,
                       sizeof variant,
                       .literal_axes = 1u << PATCH_CHANNELS,
                       .parameters = {acrosses},
                       .parameter_count = 1,
                       .group_count = {downs, images}};
  planner_launch(planner, &fusion, &shape);
}

/* Over the points, the outputs, the channels, and the patches. */
static void launch_products(Planner *planner, const Images *outputs, const Images *inputs,
                            int64_t patches, const Images *sums, bool adds) {
  Arena *arena = planner->arena;
  Fusion fusion = {FUSION_CONTRACT,
                   4,
                   1u << 3,
                   {sums->height * sums->width, outputs->channels, inputs->channels, patches}};
  Access rows = {outputs->access.buffer, LT_FLOAT32,
                 .strides = {outputs->access.strides[PATCH_ACROSS], 1, 0, outputs->channels}};
  Access columns = {inputs->access.buffer, LT_FLOAT32,
                    .strides = {inputs->access.strides[PATCH_ACROSS], 0, 1, inputs->channels}};
  Access target = {sums->access.buffer, LT_FLOAT32,
                   .strides = {sums->access.strides[PATCH_ACROSS], inputs->channels, 1}};
  Expr expr = {PRIM_CONTRACT, LT_FLOAT32, 2, .access = NONE, .node = NONE};
  expr.operands[0] = fusion_add_load(arena, &fusion, &rows);
  expr.operands[1] = fusion_add_load(arena, &fusion, &columns);
  int16_t value = fusion_add_expr(arena, &fusion, expr);
  if (adds) {
    expr.prim = PRIM_ADD;
    expr.operands[0] = value;
    expr.operands[1] = fusion_add_load(arena, &fusion, &target);
    value = fusion_add_expr(arena, &fusion, expr);
  }
  fusion_add_store(arena, &fusion, &target, value);
  cpu_schedule_contraction(planner, &fusion);
}

static Images launch_points(Planner *planner, const Gradient *gradient, PatchKind kind,
                            int64_t first, int64_t images) {
  Images source = kind == PATCH_OF_INPUTS ? gradient->inputs : gradient->outputs;
  source.access.offset += first * source.access.strides[PATCH_IMAGES];
  Images points =
      make_points(planner, gradient->side, images * patches_per_image(gradient, gradient->side),
                  source.channels);
  launch_patches(planner, gradient, kind, &source, images, &points.access);
  return points;
}

bool winograd_schedule_gradient(Planner *planner, const Fusion *fusion) {
  Gradient gradient;
  if (!planner->target->allows_winograd || !match(fusion, &gradient)) return false;
  gradient.lanes = tile_shape(planner->target, sizeof(float), gradient.inputs.channels).lanes;
  int side = gradient.side = choose_side(fusion, &gradient);
  if (!side) return false;

  int64_t channels = gradient.inputs.channels, columns = gradient.outputs.channels;
  Images sums = make_points(planner, side, columns, channels);
  int64_t batch_bytes = max_i64(BATCH_BYTES, planner->buffers[sums.access.buffer].bytes);
  int64_t batch = max_i64(batch_bytes / image_bytes(&gradient, side), 1);
  batch = divide_up(gradient.image_count, divide_up(gradient.image_count, batch));
  for (int64_t first = 0; first < gradient.image_count; first += batch) {
    int64_t images = min_i64(batch, gradient.image_count - first);
    Images inputs = launch_points(planner, &gradient, PATCH_OF_INPUTS, first, images);
    Images outputs = launch_points(planner, &gradient, PATCH_OF_OUTPUTS, first, images);
    launch_products(planner, &outputs, &inputs, images * patches_per_image(&gradient, side), &sums,
                    first > 0);
  }
  Access taps = fusion->accesses[fusion->stores[0].access];
  taps.strides[PATCH_ACROSS] = channels;
  taps.strides[PATCH_CHANNELS] = 1;
  launch_patches(planner, &gradient, PATCH_OF_SUMS, &sums, columns, &taps);
  return true;
}
