/* Launches a convolution's kernels. */
#include "lowering/cpu/winograd/winograd.h"

#include "lowering/cpu/winograd/convolution.h"
#include "lowering/schedule/derivation.h"

#include <string.h>

/* Gives the window the numbers that its axes have without the pixel axes. */
static void drop_pixel_axes(Fusion *fusion, Window *window) {
  uint32_t dropped = window_pixel_axes(window);
  int count = __builtin_popcount(dropped);
  for (int axis = window->column_axis - 1; axis >= 0; axis--)
    if (axis_in(dropped, axis)) fusion_remove_axis(fusion, axis);
  window->column_axis -= count;
  window->channel_axis -= count;
  window->group_axes = (1u << window->column_axis) - 1;
  for (int i = 0; i < DIRECTIONS; i++)
    if (window->along[i].axis != NONE) window->along[i].axis -= count;
}

/* Returns the buffer of the panels. */
static int32_t launch_filters(Planner *planner, const Fusion *fusion, const Convolution *conv) {
  enum { WEIGHT, PANELS, ACCESS_COUNT };
  FilterVariant variant = conv->variant.filters;
  int32_t panels = planner_temporary(planner, winograd_filter_bytes(conv));
  Access accesses[] = {fusion->accesses[variant.weight_access], {panels, LT_FLOAT32}};
  Fusion filters = {FUSION_MAP, fusion->rank, .accesses = accesses, .access_count = ACCESS_COUNT};
  memcpy(filters.extents, fusion->extents, sizeof filters.extents);
  drop_pixel_axes(&filters, &variant.window);
  variant.weight_access = WEIGHT;
  LaunchShape shape = {
      &cpu_winograd_filters, &variant, sizeof variant,
      .group_count = {[WINOGRAD_COLUMNS] = tile_count(&variant.shape, conv->columns),
                      [WINOGRAD_GROUPS] = conv->groups}};
  Launch launch = planner_build(planner, &filters, &shape);
  int32_t twin =
      derivation_find(planner, accesses[WEIGHT].buffer, derivation_recipe(planner, &launch));
  if (twin != NONE) return twin;
  derivation_commit(planner, launch, panels);
  return panels;
}

/* Whether the unrolling divides each point's depth. With a second loop for the rest, the register
 * allocator spills sums that start from memory. */
static bool has_whole_steps(const Convolution *conv) {
  const FilterVariant *filters = &conv->variant.filters;
  int64_t depth = winograd_depth(conv);
  int64_t shorter =
      depth / window_count_pieces(&filters->window) * window_count_full_pieces(&filters->window);
  return depth % filters->shape.unroll == 0 && shorter % filters->shape.unroll == 0;
}

static void launch_patches(Planner *planner, Fusion fusion, Convolution conv) {
  const Target *target = planner->target;
  WinogradVariant *variant = &conv.variant;
  if (!has_whole_steps(&conv)) variant->filters.shape.unroll = 1;
  int32_t weight = fusion.accesses[variant->filters.weight_access].buffer;
  variant->makes_panels =
      !derivation_is_possible(planner, weight) && winograd_suits_own_panels(&conv);
  int64_t fewest =
      variant->makes_panels ? (conv.channels - 1) % WINOGRAD_CHANNEL_BLOCK + 1 : conv.channels;
  variant->input_lanes = winograd_input_lanes(&conv);
  variant->masks_channels = fewest < variant->input_lanes;
  if (!variant->makes_panels)
    fusion_append_access(planner->arena, &fusion,
                         &(Access){launch_filters(planner, &fusion, &conv), LT_FLOAT32});
  Cut cut = variant->makes_panels ? winograd_cut_into_blocks(&conv, target->thread_hint)
                                  : winograd_choose_cut(target, &conv, target->thread_hint);
  LaunchShape shape = {&cpu_winograd,
                       variant,
                       sizeof *variant,
                       .literal_axes = 1u << variant->filters.window.column_axis,
                       .parameter_count = WINOGRAD_PARAMETER_COUNT,
                       .only_unit_literals = true,
                       .group_count = {[WINOGRAD_COLUMNS] = cut.column_tasks,
                                       [WINOGRAD_PATCHES] = cut.patch_tasks,
                                       [WINOGRAD_GROUPS] = conv.groups}};
  for (int i = 0; i < DIRECTIONS; i++) {
    shape.parameters[WINOGRAD_PATCH_COUNTS + i] = conv.covers[i].patches;
    shape.parameters[WINOGRAD_WHOLE_PATCHES + i] = conv.covers[i].whole_patches;
    shape.parameters[WINOGRAD_DILATIONS + i] = conv.covers[i].dilation;
  }
  planner_launch(planner, &fusion, &shape);
}

bool winograd_schedule(Planner *planner, const Fusion *fusion) {
  if (!planner->target->allows_winograd) return false;
  Fusion parted = *fusion;
  Convolution ways[WINOGRAD_MOST_WAYS];
  int count = winograd_find_ways(planner, &parted, ways);
  const Convolution *best = winograd_choose_way(planner->target, &parted, ways, count);
  if (best) launch_patches(planner, parted, *best);
  return best != NULL;
}
