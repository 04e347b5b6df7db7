/* Emits the kernel that takes some patches from the input to the output: it transforms them, does a
 * product for each point, transforms the sums back, and runs the epilogue. */
#include "lowering/cpu/winograd/kernels.h"

/* For each point, a matrix with a row for each patch. */
typedef struct Points {
  Value array, row_pitch, point_pitch;
} Points;

typedef struct Task {
  const Body *body;
  const WinogradVariant *variant;
  int side, span, lanes;
  Value downs, acrosses; /* the patches of an image */
  Value first_patch, patch_count;
  TileColumns columns;
  Range channels; /* those in hand */
  Points inputs, sums;
} Task;

typedef struct Patch {
  Value number; /* within the task */
  Point corner; /* of the output */
  Value down, across;
  Value height, width; /* of what is left of the output from there */
} Patch;

/* Opens the loop over the task's patches. */
static Patch open_patches(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Patch patch = {loop_for(b, loop_int(0), task->patch_count, loop_int(1))};
  Value flat = loop_add(b, task->first_patch, patch.number),
        line = loop_div(b, flat, task->acrosses);
  patch.across = loop_mul(b, loop_rem(b, flat, task->acrosses), loop_int(task->side));
  patch.down = loop_mul(b, loop_rem(b, line, task->downs), loop_int(task->side));
  patch.height = loop_sub(b, body->extents[variant->down_axis], patch.down);
  patch.width = loop_sub(b, body->extents[variant->across_axis], patch.across);
  Point origin = body_origin(body);
  patch.corner = body_at_flat(body, &origin, winograd_batch_axes(body->fusion, variant),
                              loop_div(b, line, task->downs));
  patch.corner = body_at(body, &patch.corner, variant->down_axis, patch.down);
  patch.corner = body_at(body, &patch.corner, variant->across_axis, patch.across);
  return patch;
}

static Grid grid_of(const Task *task, const Points *points, const Patch *patch, Value column) {
  LoopBuilder *b = task->body->b;
  Value first =
      loop_advance(b, points->array, loop_fma(b, patch->number, points->row_pitch, column));
  return winograd_grid_of_points(b, task->side, first, points->point_pitch);
}

/* Only outputs past the edge depend on the inputs that repeat there. The next patch, or the next
 * block of channels, is asked for meanwhile. */
static void transform_inputs(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  int access = variant->input_access;
  Value margin = loop_int(WINOGRAD_TAPS - 2);
  Value step = body_stride(body, access, variant->across_axis);

  Patch patch = open_patches(task);
  Value corner = loop_advance(b, body->bases[access], body_offset(body, &patch.corner, access));
  Value channel = loop_for(b, task->channels.begin, task->channels.end, loop_int(task->lanes));
  Grid inputs = {loop_advance(b, corner, channel),
                 body_stride(body, access, variant->down_axis),
                 step,
                 .count = loop_sub(b, task->channels.end, channel),
                 .last_row = loop_add(b, patch.height, margin),
                 .last_column = loop_add(b, patch.width, margin),
                 .ahead = variant->makes_panels ? loop_int(WINOGRAD_CHANNEL_BLOCK)
                                                : loop_mul(b, step, loop_int(task->side))};
  Grid points = grid_of(task, &task->inputs, &patch, loop_sub(b, channel, task->channels.begin));
  winograd_transform(b, TRANSFORM_FROM_INPUTS, task->side, task->lanes, &inputs, &points);
  loop_end(b);
  loop_end(b);
}

/* One point's product, for one tile of columns. */
typedef struct Product {
  Value inputs, panel, sums;
  Value next_panel, lookahead; /* for lookahead_share */
  int width;
} Product;

/* A strip that runs past the last patch repeats it. The sums go on from those of the earlier
 * channels, so their bits do not depend on how many are in hand. */
static void multiply_strip(const Task *task, const Product *product, Value top, int height) {
  LoopBuilder *b = task->body->b;
  TileShape shape = task->variant->filters.shape;
  shape.height = height;
  Value depth = loop_sub(b, task->channels.end, task->channels.begin);
  Value last_patch = loop_sub(b, task->patch_count, loop_int(1));
  Value sums = loop_advance(b, product->sums, loop_mul(b, top, task->sums.row_pitch));
  Tile tile = tile_of_zeros(b, TYPE_F32, &shape, product->width);
  TileOperands operands = {.depths = {loop_int(0), loop_int(1)}, .panel = product->panel};
  if (task->variant->makes_panels) {
    loop_if(b, loop_greater(b, task->channels.begin, loop_int(0)));
    tile_load(&tile, sums, task->sums.row_pitch);
    loop_end(b);
  } else {
    operands.ahead = lookahead_share(&tile, product->next_panel, depth, top, product->lookahead);
  }
  for (int i = 0; i < height; i++) {
    Value patch = loop_min(b, loop_add(b, top, loop_int(i)), last_patch);
    operands.rows[i] = loop_advance(b, product->inputs, loop_mul(b, patch, task->inputs.row_pitch));
  }
  tile_multiply_panel(&tile, &operands, (Range){loop_int(0), depth});
  tile_store(&tile, sums, task->sums.row_pitch, (Value){0});
}

/* The panels are read in order, and the strips share out the asking for the next. */
static void multiply_points(const Task *task, const PointPanels *all) {
  const TileShape *shape = &task->variant->filters.shape;
  LoopBuilder *b = task->body->b;
  Value share = lookahead_reciprocal(b, shape, task->patch_count, loop_bool(true));
  Value tall_end = loop_sub(b, task->patch_count, loop_int(shape->short_height));
  Value height = loop_int(shape->height);
  Value point_count = loop_int(task->span * task->span);

  Value point = loop_for(b, loop_int(0), point_count, loop_int(1));
  Value panels = loop_advance(b, all->first, loop_mul(b, point, all->pitch));
  Value next_point = loop_add(b, point, loop_int(1));
  Value next_panels = loop_select(b, loop_less(b, next_point, point_count),
                                  loop_advance(b, panels, all->pitch), all->first);
  Value inputs = loop_advance(b, task->inputs.array, loop_mul(b, point, task->inputs.point_pitch));
  Value sums = loop_advance(b, task->sums.array, loop_mul(b, point, task->sums.point_pitch));
  for (TileWalk walk = {b, shape, &task->columns}; tile_walk_next(&walk);) {
    Value further = loop_add(b, walk.column, loop_int(walk.width * task->lanes));
    Value next =
        loop_select(b, loop_less(b, further, task->columns.padded),
                    loop_advance(b, panels, loop_mul(b, further, all->depth)), next_panels);
    Product product = {inputs,
                       loop_advance(b, panels, loop_mul(b, walk.column, all->depth)),
                       loop_advance(b, sums, walk.column),
                       next,
                       share,
                       walk.width};
    multiply_strip(task, &product, loop_for(b, loop_int(0), tall_end, height), shape->height);
    loop_end(b);
    if (!shape->short_height) continue;
    Value top = loop_mul(b, loop_div_up(b, loop_max(b, tall_end, loop_int(0)), height), height);
    loop_if(b, loop_less(b, top, task->patch_count));
    multiply_strip(task, &product, top, shape->short_height);
    loop_end(b);
  }
  loop_end(b);
}

/* Gives `outputs` a row of the task's columns for each pixel of the patch. */
static void transform_sums(const Task *task, const Patch *patch, Value outputs) {
  LoopBuilder *b = task->body->b;
  Value pitch = task->sums.row_pitch;
  Value column = loop_for(b, loop_int(0), task->columns.padded, loop_int(task->lanes));
  Grid sums = grid_of(task, &task->sums, patch, column);
  Grid pixels = {loop_advance(b, outputs, column), loop_mul(b, pitch, loop_int(task->side)), pitch};
  winograd_transform(b, TRANSFORM_TO_OUTPUTS, task->side, task->lanes, &sums, &pixels);
  loop_end(b);
}

static void store_outputs(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Value side = loop_int(task->side);
  Value outputs = loop_private_array(
      b, TYPE_F32, task->side * task->side * (WINOGRAD_MOST_COLUMNS + LOOP_MAX_LANES));
  NestVariant nest = {variant->column_axis, nest_interleaved_lanes(body->fusion, task->lanes),
                      .masks_every_vector = nest_masks_every_vector(body->target, body->fusion)};

  Patch patch = open_patches(task);
  transform_sums(task, &patch, outputs);
  Value down = loop_for(b, loop_int(0), loop_min(b, side, patch.height), loop_int(1));
  Point line = body_at(body, &patch.corner, variant->down_axis, loop_add(b, patch.down, down));
  Value across = loop_for(b, loop_int(0), loop_min(b, side, patch.width), loop_int(1));
  Point pixel = body_at(body, &line, variant->across_axis, loop_add(b, patch.across, across));
  Value start = loop_mul(b, loop_fma(b, down, side, across), task->sums.row_pitch);
  Value sums = loop_advance(b, outputs, loop_sub(b, start, task->columns.range.begin));
  for (Sweep sweep = sweep_over(body, &nest, &pixel, task->columns.range); sweep_next(&sweep);) {
    sweep.point.values[contraction_of(body->fusion)] =
        loop_load(b, sums, sweep.point.index[variant->column_axis], nest.lanes);
    nest_prefetch(body, &sweep.point, variant->across_axis, side);
    body_emit_stores(body, &sweep.point, true);
  }
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

static Points make_points(const Task *task, Value columns, Value rows) {
  LoopBuilder *b = task->body->b;
  Value row_pitch = winograd_pitch(b, columns);
  return (Points){loop_private_array(b, TYPE_F32, WINOGRAD_POINTS_BYTES / sizeof(float)), row_pitch,
                  winograd_pitch(b, loop_mul(b, row_pitch, rows))};
}

static void multiply_at_once(Task task, Value rows) {
  PointPanels panels = winograd_shared_panels(task.body, &task.variant->filters, &task.columns);
  task.channels = (Range){loop_int(0), panels.depth};
  task.inputs = make_points(&task, panels.depth, rows);
  transform_inputs(&task);
  multiply_points(&task, &panels);
}

/* The panels of a few channels at a time stay in the cache. */
static void multiply_in_blocks(Task task, Value rows) {
  const Body *body = task.body;
  LoopBuilder *b = body->b;
  Value channels = body->extents[task.variant->channel_axis],
        block = loop_int(WINOGRAD_CHANNEL_BLOCK);
  Points own = make_points(&task, loop_mul(b, block, task.columns.padded), loop_int(1));
  task.inputs = make_points(&task, block, rows);
  task.channels.begin = loop_for(b, loop_int(0), channels, block);
  task.channels.end = loop_min(b, loop_add(b, task.channels.begin, block), channels);
  PointPanels panels = {own.array, own.point_pitch,
                        loop_sub(b, task.channels.end, task.channels.begin)};
  transform_inputs(&task);
  winograd_make_panels(body, &task.variant->filters, &task.columns, task.channels.begin, &panels);
  multiply_points(&task, &panels);
  loop_end(b);
}

static void emit_convolution(Body *body, const void *opaque) {
  const WinogradVariant *variant = opaque;
  const TileShape *shape = &variant->filters.shape;
  LoopBuilder *b = body->b;
  int side = variant->filters.side;
  Task task = {body,
               variant,
               side,
               winograd_span(side),
               shape->lanes,
               .downs = loop_div_up(b, body->extents[variant->down_axis], loop_int(side)),
               .acrosses = loop_div_up(b, body->extents[variant->across_axis], loop_int(side))};
  Value height = loop_int(shape->height);
  Value patches = loop_mul(b, loop_mul(b, task.downs, task.acrosses),
                           body_size(body, winograd_batch_axes(body->fusion, variant)));
  Range strips = range_share(b, loop_div_up(b, patches, height), body->group_id[WINOGRAD_PATCHES],
                             body->group_count[WINOGRAD_PATCHES]);
  task.first_patch = loop_mul(b, strips.begin, height);
  Value rows = loop_mul(b, loop_sub(b, strips.end, strips.begin), height);
  task.patch_count = loop_min(b, rows, loop_sub(b, patches, task.first_patch));
  task.columns =
      tile_share_columns(b, shape, body->extents[variant->column_axis],
                         body->group_id[WINOGRAD_COLUMNS], body->group_count[WINOGRAD_COLUMNS]);
  task.sums = make_points(&task, task.columns.padded, rows);
  if (variant->makes_panels)
    multiply_in_blocks(task, rows);
  else
    multiply_at_once(task, rows);
  store_outputs(&task);
}

const Schedule cpu_winograd = {"winograd", emit_convolution};
