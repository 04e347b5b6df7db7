/* Finds the axes of a contraction along which a window slides, by their strides alone. */
#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/winograd/convolution.h"

#include <stdlib.h>

enum {
  MOST_STRIDE = 2,
  MOST_LENGTH = 16,
  FEWEST_DEPTH = 12,
  MOST_DEPTH = 2048,
  MOST_GROWTH = 4, /* of the weights, as they become points */
  MOST_GROUPS = 1024,
};

enum { INPUT, WEIGHT };

typedef struct Search {
  const Fusion *fusion;
  const Access *input, *weight;
  Convolution plain; /* with no axis transformed */
} Search;

/* An axis of the window, and the outer one that it slides along. */
typedef struct Slide {
  WindowAxis taps;
  int32_t pixel_axis;
  int64_t dilation;
} Slide;

static uint32_t pixel_axes(const Fusion *fusion) {
  return fusion_outer_axes(fusion) & ~access_axes(factor_access(fusion, WEIGHT));
}

/* The layouts pass leaves the axes as: images, pixels and groups..., columns; taps..., channels. */
static bool has_form(const Fusion *fusion) {
  if (!factors_are_plain_float32(fusion)) return false;
  uint32_t outer = fusion_outer_axes(fusion);
  if (!fusion->inner || !pixel_axes(fusion) || (outer & (outer + 1)) != 0) return false;
  int column = axes_last(outer);
  const Access *input = factor_access(fusion, INPUT);
  return input->strides[fusion->rank - 1] == 1 && input->strides[column] == 0 &&
         !axis_in(pixel_axes(fusion), column) &&
         max_i64(fusion->extents[column], fusion->extents[fusion->rank - 1]) >=
             WINOGRAD_FEWEST_CHANNELS;
}

/* A weight with its channels last lets the taps across join them in one axis. */
static void part_taps_from_channels(Arena *arena, Fusion *fusion) {
  int last = fusion->rank - 1;
  int64_t step = factor_access(fusion, INPUT)->strides[axes_last(pixel_axes(fusion))];
  int64_t joined = fusion->extents[last];
  if (step < WINOGRAD_FEWEST_CHANNELS || step >= joined || fusion->rank == LT_MAX_RANK) return;
  int64_t channels = joined % step == 0 ? step : step / MOST_STRIDE;
  if (joined % channels != 0) return;
  fusion->accesses = arena_copy(arena, fusion->accesses, fusion->access_count, sizeof(Access));
  fusion_split_axis(fusion, last, channels);
}

/* Any outer axis whose step divides the tap's, or is a multiple of it, would give the right sums.
 * The nearest has the most in common between neighbouring windows. */
static bool find_slide(const Search *search, int axis, uint32_t taken_axes, Slide *slide) {
  int64_t tap = search->input->strides[axis], length = search->fusion->extents[axis];
  int64_t nearest = INT64_MAX;
  if (tap <= 0 || length > MOST_LENGTH) return false;
  uint32_t free_axes = pixel_axes(search->fusion) & ~taken_axes;
  for (int pixel_axis = 0; pixel_axis < axis; pixel_axis++) {
    int64_t pixel = search->input->strides[pixel_axis];
    if (!axis_in(free_axes, pixel_axis) || pixel <= 0 ||
        max_i64(tap, pixel) % min_i64(tap, pixel) != 0)
      continue;
    int64_t stride = divide_up(pixel, tap), dilation = divide_up(tap, pixel);
    if (stride > MOST_STRIDE || stride >= length ||
        dilation >= search->fusion->extents[pixel_axis] || stride * dilation >= nearest)
      continue;
    nearest = stride * dilation;
    *slide = (Slide){{axis, (int32_t)length, (int32_t)stride}, pixel_axis, dilation};
  }
  return nearest != INT64_MAX;
}

/* With a dilation, only the edge cuts a patch short. */
static Cover cover_of(int64_t extent, int side, int64_t dilation) {
  int64_t patches = window_count_runs(extent, side, dilation);
  return (Cover){patches, dilation > 1 ? patches : max_i64(extent - patches * (side - 1), 0),
                 dilation};
}

/* Takes the filtering of this span that has the fewest multiplications. One with fewer taps has
 * more pieces, and so larger panels and errors, and must win clearly. */
static void transform_along(const Search *search, const Slide *slide, int direction, int span,
                            Convolution *conv) {
  Window *window = &conv->variant.filters.window;
  int64_t extent = search->fusion->extents[slide->pixel_axis], fewest = INT64_MAX;
  int64_t longest = divide_up(slide->taps.length, slide->taps.stride);
  for (int taps = (int)min_i64(longest, span - 1); taps >= 2; taps--) {
    Filtering filtering = {span + 1 - taps, taps};
    Cover cover = cover_of(extent, filtering.side, slide->dilation);
    int64_t points = cover_points(cover, filtering) *
                     window_count_runs(slide->taps.length, taps, slide->taps.stride);
    if ((double)points >= WINOGRAD_CLEAR_GAIN * (double)fewest) continue;
    fewest = points;
    conv->covers[direction] = cover;
    window->method.along[direction] = filtering;
  }
  window->along[direction] = slide->taps;
  conv->variant.pixel_axes[direction] = slide->pixel_axis;
  conv->variant.is_dilated |= slide->dilation > 1;
  conv->patches = conv->patches / extent * conv->covers[direction].patches;
  conv->pieces =
      window_count_pieces(window) * fusion_size(search->fusion, window_plain_axes(window));
}

/* `down` may be NULL. Returns how many it added. */
static int add_ways(const Search *search, const Slide *down, const Slide *across,
                    Convolution *ways) {
  int count = 0;
  int64_t step = search->weight->strides[across->taps.axis];
  for (int span = WINOGRAD_SHORT_SPAN; span <= WINOGRAD_LONG_SPAN; span += 2) {
    Convolution conv = search->plain;
    if (down) transform_along(search, down, DOWN, span, &conv);
    transform_along(search, across, ACROSS, span, &conv);
    conv.variant.filters.is_dense =
        llabs(step) == 1 &&
        (!down || search->weight->strides[down->taps.axis] == across->taps.length * step);
    int64_t depth = winograd_depth(&conv);
    int64_t points = depth * winograd_points(conv.variant.filters.window.method);
    if (depth >= FEWEST_DEPTH && depth <= MOST_DEPTH &&
        points <= MOST_GROWTH * fusion_size(search->fusion, search->fusion->inner))
      ways[count++] = conv;
  }
  return count;
}

static Search begin_search(const Target *target, const Fusion *fusion) {
  uint32_t outer = fusion_outer_axes(fusion);
  int column = axes_last(outer), channel = fusion->rank - 1;
  int32_t input = factor_of(fusion, INPUT).access, weight = factor_of(fusion, WEIGHT).access;
  TileShape shape = tile_shape(target, sizeof(float), fusion->extents[column]);
  Window window = {{{{1, 1}, {1, 1}}},
                   {{NONE, 1, 1}, {NONE, 1, 1}},
                   column,
                   channel,
                   outer & ~pixel_axes(fusion) & ~axes_only_last(outer)};
  Convolution plain = {{{window, tile_shape_for_weight(target, shape), weight},
                        .input_access = input,
                        .pixel_axes = {NONE, NONE}},
                       fusion_size(fusion, window.group_axes),
                       fusion->extents[channel],
                       fusion->extents[column],
                       .covers = {{1, 1, 1}},
                       .patches = fusion_size(fusion, pixel_axes(fusion))};
  return (Search){fusion, &fusion->accesses[input], &fusion->accesses[weight], plain};
}

int winograd_find_ways(const Planner *planner, Fusion *fusion, Convolution *ways) {
  if (!has_form(fusion)) return 0;
  part_taps_from_channels(planner->arena, fusion);
  Search search = begin_search(planner->target, fusion);
  if (search.plain.groups > MOST_GROUPS) return 0;
  Slide slides[DIRECTIONS];
  int found = 0, count = 0;
  for (int axis = fusion->rank - 2; axis_in(fusion->inner, axis) && found < DIRECTIONS; axis--)
    found += find_slide(&search, axis, found ? 1u << slides[0].pixel_axis : 0, &slides[found]);
  if (found == DIRECTIONS) count = add_ways(&search, &slides[1], &slides[0], ways);
  for (int i = 0; i < found; i++)
    count += add_ways(&search, NULL, &slides[i], ways + count);
  return count;
}
