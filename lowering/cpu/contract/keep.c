/* Makes the panels of a product a derivation. */
#include "lowering/cpu/contract/keep.h"

#include "lowering/schedule/derivation.h"

/* All that kept panels depend on. The rows are not among it, so every batch size shares them. */
typedef struct PanelRecipe {
  int64_t dtype, offset, lanes, vectors, pitch;
  int64_t columns, column_stride;
  /* An extent and a stride for each axis of the batch, and then of the depth. */
  int64_t batch[LT_MAX_RANK][2], depth[LT_MAX_RANK][2];
} PanelRecipe;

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
  PanelRecipe recipe = {.dtype = fusion->exprs[contraction_of(fusion)].dtype,
                        .offset = source->offset,
                        .lanes = variant->shape.lanes,
                        .vectors = variant->shape.vectors,
                        .pitch = round_up(tiling->depth, multiple),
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
  return has_one_cast_at_most && derivation_is_possible(planner, source->buffer) &&
         tiling->batch * tiling->columns * tiling->depth <= elements;
}

static Launch build(Planner *planner, const Fusion *fusion, const LaunchShape *shape,
                    int32_t panels) {
  Fusion with_panels = *fusion;
  Access access = {panels, fusion->exprs[contraction_of(fusion)].dtype};
  fusion_append_access(planner->arena, &with_panels, &access);
  return planner_build(planner, &with_panels, shape);
}

/* The launch has no rows, so it touches no buffer but the source and the panels. */
static int32_t derive_panels(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                             LaunchShape shape, const Access *source) {
  PanelRecipe parts = recipe_of(fusion, tiling, source);
  Recipe recipe = {&parts, sizeof parts};
  int32_t panels = derivation_find(planner, source->buffer, recipe);
  if (panels != NONE) return panels;
  int64_t elements = tiling->batch * round_up(parts.columns, parts.lanes) * parts.pitch;
  panels = planner_temporary(planner, elements * tiling->element_bytes);
  shape.parameters[TILE_PANELS] = PANELS_TO_KEEP;
  shape.group_count[TILE_ROWS] = 1;
  Launch launch = build(planner, fusion, &shape, panels);
  launch.node_count = 0;
  derivation_commit_optional(planner, launch, panels, source->buffer, recipe);
  return panels;
}

void keep_launch(Planner *planner, const Fusion *fusion, const Tiling *tiling,
                 const LaunchShape *shape) {
  Factor factor = factor_of(fusion, !tiling->variant.row_side);
  const Access *source = &fusion->accesses[factor.access];
  if (!is_worth_keeping(planner, fusion, tiling, &factor)) {
    planner_commit(planner, build(planner, fusion, shape, source->buffer));
    return;
  }
  int32_t panels = derive_panels(planner, fusion, tiling, *shape, source);
  Launch launch = build(planner, fusion, shape, panels);
  launch.arguments[launch.argument_count - TILE_PARAMETER_COUNT + TILE_PANELS] =
      (Argument){ARGUMENT_IS_KEPT, planner->buffers[panels].derivation};
  planner_commit(planner, launch);
}
