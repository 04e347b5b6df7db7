/* Packs the panels of a product once: for all runs as a derivation, or for the steps of a loop. */
#include "lowering/cpu/contract/keep.h"

#include "lowering/cpu/contract/blocks.h"
#include "lowering/cpu/contract/crossed.h"
#include "lowering/schedule/derivation.h"

#include <string.h>

/* All that kept panels depend on. The rows are not among it, so every batch size shares them. */
typedef struct PanelRecipe {
  int64_t dtype, offset, lanes, vectors, pitch, pairs_depths, is_crossed;
  int64_t columns, column_stride;
  /* An extent and a stride for each axis of the batch, and then of the depth. */
  int64_t batch[LT_MAX_RANK][2], depth[LT_MAX_RANK][2];
} PanelRecipe;

/* Products that pack one buffer alike, each soon after the last. */
typedef struct Packings {
  PanelRecipe recipe;
  int32_t count, last_launch;
  int32_t panels; /* that they share, or NONE */
} Packings;

static void list_axes(const Fusion *fusion, const Access *access, uint32_t axes,
                      int64_t (*entries)[2]) {
  for (int axis = 0; axis < fusion->rank; axis++) {
    if (!axis_in(axes, axis)) continue;
    (*entries)[0] = fusion->extents[axis];
    (*entries++)[1] = access->strides[axis];
  }
}

static PanelRecipe recipe_of(const Fusion *fusion, const Tiling *tiling, const Access *source) {
  const TileVariant *variant = &tiling->variant;
  int64_t multiple = variant->reading == READ_TRANSPOSED ? variant->shape.lanes : 1;
  int64_t lines = divide_up(tiling->depth, 1 + variant->pairs_depths);
  int64_t blocks = divide_up(tiling->depth, blocks_depth(tiling));
  PanelRecipe recipe = {.dtype = fusion->exprs[contraction_of(fusion)].dtype,
                        .offset = source->offset,
                        .lanes = variant->shape.lanes,
                        .vectors = variant->shape.vectors,
                        .pitch = round_up(lines, multiple) + blocks * tile_spare_lines(variant),
                        .pairs_depths = variant->pairs_depths,
                        .is_crossed = variant->is_crossed,
                        .columns = tiling->columns,
                        .column_stride = source->strides[variant->column_axis]};
  list_axes(fusion, source, tile_batch_axes(fusion, variant), recipe.batch);
  list_axes(fusion, source, fusion->inner, recipe.depth);
  return recipe;
}

/* A view that repeats elements, as windows do, would grow many times over. */
static bool is_worth_keeping(const Planner *planner, const Fusion *fusion, const Tiling *tiling,
                             const Factor *factor) {
  const Access *source = &fusion->accesses[factor->access];
  bool has_one_cast_at_most =
      factor->expr == factor->source || fusion->exprs[factor->expr].operands[0] == factor->source;
  int64_t elements = planner->buffers[source->buffer].bytes / dtype_bytes(source->dtype);
  return has_one_cast_at_most && tiling->batch * tiling->columns * tiling->depth <= elements;
}

static Launch build(Planner *planner, const Fusion *fusion, const LaunchShape *shape,
                    int32_t panels) {
  Fusion with_panels = *fusion;
  Access access = {panels, fusion->exprs[contraction_of(fusion)].dtype};
  fusion_append_access(planner->arena, &with_panels, &access);
  return planner_build(planner, &with_panels, shape);
}

/* The launch has no rows, so it touches no buffer but the source and the new panels. */
static Launch build_packing(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                            LaunchShape shape, const PanelRecipe *recipe, int32_t *panels) {
  int64_t elements = tiling->batch * round_up(recipe->columns, recipe->lanes) * recipe->pitch;
  *panels = planner_temporary(planner, elements * tiling->element_bytes);
  shape.parameters[TILE_PANELS] = PANELS_TO_KEEP;
  shape.group_count[TILE_ROWS] = 1;
  Launch launch = build(planner, fusion, &shape, *panels);
  launch.node_count = 0;
  return launch;
}

static int32_t derive_panels(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                             const LaunchShape *shape, const Access *source) {
  PanelRecipe parts = recipe_of(fusion, tiling, source);
  Recipe recipe = {&parts, sizeof parts};
  int32_t panels = derivation_find(planner, source->buffer, recipe);
  if (panels != NONE) return panels;
  Launch launch = build_packing(planner, fusion, tiling, *shape, &parts, &panels);
  derivation_commit_optional(planner, launch, panels, source->buffer, recipe);
  return panels;
}

/* The panels of a recurrent layer's weight, which training changes on every run; or NONE. Only
 * short loops share panels, so that few are alive at once. */
static int32_t share_panels(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                            const LaunchShape *shape, const Access *source) {
  enum { FEW_ROWS = 128, LONGEST_LOOP = 32, FIRST_TO_SHARE = 3 };
  if (tiling->rows > FEW_ROWS) return NONE;
  PanelRecipe recipe = recipe_of(fusion, tiling, source);
  Packings *packings = planner->buffers[source->buffer].packings;
  if (!packings || planner->plan->launch_count - packings->last_launch > LONGEST_LOOP ||
      memcmp(&packings->recipe, &recipe, sizeof recipe) != 0) {
    packings = arena_copy(planner->arena, &(Packings){recipe, .panels = NONE}, 1, sizeof *packings);
    planner->buffers[source->buffer].packings = packings;
  }
  packings->last_launch = planner->plan->launch_count;
  if (++packings->count == FIRST_TO_SHARE)
    planner_commit(planner,
                   build_packing(planner, fusion, tiling, *shape, &recipe, &packings->panels));
  return packings->panels;
}

/* A run that finds its panels kept may have a grid of its own. The parameters suit either. */
static Launch build_for_kept(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                             const LaunchShape *shape, int32_t panels, Argument where) {
  if (!tiling->variant.is_crossed) return build(planner, fusion, shape, panels);
  LaunchShape streaming = blocks_streaming_shape(planner->target, fusion, tiling);
  Launch launch = build(planner, fusion, &streaming, panels);
  if (where.kind != ARGUMENT_IS_KEPT) return launch;
  launch.kept_derivation = where.index;
  for (int i = 0; i < TILE_DIMENSIONS; i++) {
    launch.group_count_if_kept[i] = launch.group_count[i];
    launch.group_count[i] = (uint32_t)shape->group_count[i];
  }
  return launch;
}

void keep_launch(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                 const LaunchShape *shape) {
  Factor factor = factor_of(fusion, !tiling->variant.row_side);
  const Access *source = &fusion->accesses[factor.access];
  bool is_worthwhile = is_worth_keeping(planner, fusion, tiling, &factor);
  int32_t panels = NONE;
  Argument where = {ARGUMENT_INTEGER, NONE, PANELS_PRIVATE};
  if (is_worthwhile && derivation_is_possible(planner, source->buffer)) {
    panels = derive_panels(planner, fusion, tiling, shape, source);
    where = (Argument){ARGUMENT_IS_KEPT, planner->buffers[panels].derivation};
  } else if (is_worthwhile) {
    panels = share_panels(planner, fusion, tiling, shape, source);
    if (panels != NONE) where.value = PANELS_KEPT;
  }
  Launch launch = panels == NONE ? build(planner, fusion, shape, source->buffer)
                                 : build_for_kept(planner, fusion, tiling, shape, panels, where);
  launch.arguments[launch.argument_count - TILE_PARAMETER_COUNT + TILE_PANELS] = where;
  planner_commit(planner, launch);
}
