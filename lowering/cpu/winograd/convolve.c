/* Emits the kernel that takes some patches from the input to the output: it transforms them, does a
 * product for each point, transforms the sums back, and runs the epilogue. */
#include "lowering/cpu/winograd/patches.h"

#include "lowering/cpu/masking.h"

#include <string.h>

/* For each point, a matrix with a row for each patch. */
typedef struct Points {
  Value array, row_pitch, point_pitch;
} Points;

typedef struct Task {
  const Body *body;
  const WinogradVariant *variant;
  const Window *window;
  int lanes;
  Patches patches;
  TileColumns columns;
  Range channels; /* those in hand */
  Points inputs, sums;
} Task;

static Grid grid_of(const Task *task, const Points *points, const Patch *patch, Value column) {
  LoopBuilder *b = task->body->b;
  Value first =
      loop_advance(b, points->array, loop_fma(b, patch->number, points->row_pitch, column));
  return winograd_grid_of_points(b, task->window->method, first, points->point_pitch);
}

/* The inputs of one piece, from `*offset` of the input on. Those that repeat at the edge matter
 * only to outputs past it, or meet taps of zero. */
static Grid inputs_of_piece(const Task *task, const Patch *patch, Value number, Value plain,
                            Value *offset) {
  const Body *body = task->body;
  const Window *window = task->window;
  LoopBuilder *b = body->b;
  int access = task->variant->input_access;
  Piece piece = window_piece(b, window, number);
  Point corner = body_at_flat(body, &patch->corner, window_plain_axes(window), plain);
  Grid inputs = {.steps[DOWN] = loop_int(0)};
  for (int i = winograd_first_direction(window->method); i < DIRECTIONS; i++) {
    const WindowAxis *along = &window->along[i];
    corner = body_at(body, &corner, along->axis, piece.first_taps[i]);
    inputs.steps[i] = loop_mul(b, body_stride(body, access, along->axis), loop_int(along->stride));
    inputs.lasts[i] = loop_add(b, patch->sides[i], loop_sub(b, piece.last_taps[i], loop_int(1)));
  }
  *offset = body_offset(body, &corner, access);
  return inputs;
}

/* Whether a whole vector at one of these inputs could pass the input's last element. */
static Value may_overrun(const Task *task, const Grid *inputs, Value offset) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  for (int i = winograd_first_direction(task->window->method); i < DIRECTIONS; i++)
    offset = loop_max(b, offset, loop_fma(b, inputs->lasts[i], inputs->steps[i], offset));
  Point last = body_origin(body);
  for (int axis = 0; axis < body->fusion->rank; axis++)
    last = body_at(body, &last, axis, loop_sub(b, body->extents[axis], loop_int(1)));
  return loop_greater(b, loop_add(b, offset, loop_int(task->variant->input_lanes - 1)),
                      body_offset(body, &last, task->variant->input_access));
}

/* Masked loads would take a tenth of the kernel's time on Zen 1, so the last vector of channels
 * overlaps the one before. With too few channels for that it takes in its neighbours, and the next
 * piece overwrites those. The next patch, or the next block of channels, is asked for meanwhile. */
static void transform_inputs(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Value step = body_stride(body, variant->input_access, axes_last(window_pixel_axes(task->window)));
  Value count = loop_sub(b, task->channels.end, task->channels.begin),
        lanes = loop_int(variant->input_lanes);
  Value plain_count = body_size(body, window_plain_axes(task->window));

  Patch patch = patches_open(&task->patches);
  Value piece = loop_for(b, loop_int(0), loop_int(window_count_pieces(task->window)), loop_int(1));
  Value plain = loop_for(b, loop_int(0), plain_count, loop_int(1));
  Value offset;
  Grid inputs = inputs_of_piece(task, &patch, piece, plain, &offset);
  Value earlier = loop_mul(b, loop_fma(b, piece, plain_count, plain), count);
  Value channel = loop_for(b, loop_int(0), count, lanes);
  Masking masking = {b};
  if (variant->masks_channels)
    masking.count = loop_sub(b, count, channel);
  else
    channel = loop_min(b, channel, loop_sub(b, count, lanes));
  offset = loop_add(b, offset, loop_add(b, task->channels.begin, channel));
  if (variant->masks_channels && !body->target->has_mask_registers)
    masking.needs_masks = may_overrun(task, &inputs, offset);
  inputs.corner = loop_advance(b, body->bases[variant->input_access], offset);
  inputs.ahead = variant->makes_panels ? loop_int(WINOGRAD_CHANNEL_BLOCK)
                                       : loop_mul(b, step, patches_distance(&task->patches));
  Grid points = grid_of(task, &task->inputs, &patch, loop_add(b, earlier, channel));
  while (masking_next(&masking)) {
    inputs.count = masking.count;
    winograd_transform(b, TRANSFORM_FROM_INPUTS, task->window->method, variant->input_lanes,
                       &inputs, &points);
  }
  loop_end(b);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

/* One point's product, for one tile of columns. */
typedef struct Product {
  Value inputs, sums, rows, depth;
  Value lookahead; /* for lookahead_share */
  Value panel, next_panel;
  int width;
} Product;

/* A strip that runs past the last row repeats it. The sums go on from those of the earlier
 * channels, so their bits do not depend on how many are in hand. */
static void multiply_strip(const Task *task, const Product *product, Value top, int height) {
  LoopBuilder *b = task->body->b;
  TileShape shape = task->variant->filters.shape;
  shape.height = height;
  Value last_row = loop_sub(b, product->rows, loop_int(1));
  Value sums = loop_advance(b, product->sums, loop_mul(b, top, task->sums.row_pitch));
  Tile tile = tile_of_zeros(b, TYPE_F32, &shape, product->width);
  TileOperands operands = {.depths = {loop_int(0), loop_int(1)}, .panel = product->panel};
  if (task->variant->makes_panels) {
    loop_if(b, loop_greater(b, task->channels.begin, loop_int(0)));
    tile_load(&tile, sums, task->sums.row_pitch);
    loop_end(b);
  } else {
    operands.ahead =
        lookahead_share(&tile, product->next_panel, product->depth, top, product->lookahead);
  }
  for (int i = 0; i < height; i++) {
    Value row = loop_min(b, loop_add(b, top, loop_int(i)), last_row);
    operands.rows[i] = loop_advance(b, product->inputs, loop_mul(b, row, task->inputs.row_pitch));
  }
  tile_multiply_steps(&tile, &operands, (Range){loop_int(0), product->depth});
  tile_store(&tile, sums, task->sums.row_pitch, (Value){0});
}

static void multiply_strips(const Task *task, const Product *product) {
  const TileShape *shape = &task->variant->filters.shape;
  LoopBuilder *b = task->body->b;
  Value tall_end = loop_sub(b, product->rows, loop_int(shape->short_height));
  Value height = loop_int(shape->height);
  multiply_strip(task, product, loop_for(b, loop_int(0), tall_end, height), shape->height);
  loop_end(b);
  if (!shape->short_height) return;
  Value top = loop_mul(b, loop_div_up(b, loop_max(b, tall_end, loop_int(0)), height), height);
  loop_if(b, loop_less(b, top, product->rows));
  multiply_strip(task, product, top, shape->short_height);
  loop_end(b);
}

static Value row_of_point(LoopBuilder *b, const Points *points, Value point, Value row) {
  Value offset = loop_fma(b, point, points->point_pitch, loop_mul(b, row, points->row_pitch));
  return loop_advance(b, points->array, offset);
}

/* The rest of its panels is zeros. */
static Value depth_of_point(const Task *task, Value depth, Value point) {
  LoopBuilder *b = task->body->b;
  int64_t pieces = window_count_pieces(task->window), full = window_count_full_pieces(task->window);
  if (full == pieces) return depth;
  return loop_select(b, winograd_is_last_column(b, task->window->method, point),
                     loop_mul(b, loop_div(b, depth, loop_int(pieces)), loop_int(full)), depth);
}

/* The panels are read in order, and the strips share out the asking for the next. */
static void multiply_points(const Task *task, const PointPanels *all) {
  const TileShape *shape = &task->variant->filters.shape;
  LoopBuilder *b = task->body->b;
  Value point_count = loop_int(winograd_points(task->window->method));

  Value point = loop_for(b, loop_int(0), point_count, loop_int(1));
  Value panels = loop_advance(b, all->first, loop_mul(b, point, all->pitch));
  Value next_point = loop_add(b, point, loop_int(1));
  Value next_panels = loop_select(b, loop_less(b, next_point, point_count),
                                  loop_advance(b, panels, all->pitch), all->first);
  Range patches = patches_of_point(&task->patches, point);
  Value sums = row_of_point(b, &task->sums, point, patches.begin);
  Product product = {row_of_point(b, &task->inputs, point, patches.begin),
                     .rows = loop_sub(b, patches.end, patches.begin),
                     .depth = depth_of_point(task, all->depth, point)};
  product.lookahead = lookahead_reciprocal(b, shape, product.rows, loop_bool(true));
  for (TileWalk walk = {b, shape, &task->columns}; tile_walk_next(&walk);) {
    Value further = loop_add(b, walk.column, loop_int(walk.width * task->lanes));
    product.sums = loop_advance(b, sums, walk.column);
    product.panel = loop_advance(b, panels, loop_mul(b, walk.column, all->depth));
    product.next_panel =
        loop_select(b, loop_less(b, further, task->columns.padded),
                    loop_advance(b, panels, loop_mul(b, further, all->depth)), next_panels);
    product.width = walk.width;
    multiply_strips(task, &product);
  }
  loop_end(b);
}

/* Gives `outputs` a row of the task's columns for each pixel of the patch. */
static void transform_sums(const Task *task, const Patch *patch, Value outputs) {
  LoopBuilder *b = task->body->b;
  Method method = task->window->method;
  Value pitch = task->sums.row_pitch, lasts[DIRECTIONS] = {0};
  for (int i = winograd_first_direction(method); i < DIRECTIONS; i++) {
    Value is_whole = loop_equal(b, patch->sides[i], loop_int(method.along[i].side));
    int span = winograd_span(method.along[i]);
    lasts[i] = loop_select(b, is_whole, loop_int(span - 1), loop_int(span - 2));
  }
  Value column = loop_for(b, loop_int(0), task->columns.padded, loop_int(task->lanes));
  Grid sums = grid_of(task, &task->sums, patch, column);
  memcpy(sums.lasts, lasts, sizeof lasts);
  Grid pixels = {loop_advance(b, outputs, column),
                 {loop_mul(b, pitch, loop_int(method.along[ACROSS].side)), pitch}};
  winograd_transform(b, TRANSFORM_TO_OUTPUTS, method, task->lanes, &sums, &pixels);
  loop_end(b);
}

static void store_outputs(const Task *task) {
  const Body *body = task->body;
  const Filtering *along = task->window->method.along;
  LoopBuilder *b = body->b;
  int column_axis = task->window->column_axis, width = along[ACROSS].side;
  Value outputs = loop_private_array(
      b, TYPE_F32, along[DOWN].side * width * (WINOGRAD_MOST_COLUMNS + LOOP_MAX_LANES));
  NestVariant nest = {column_axis, nest_interleaved_lanes(body->fusion, task->lanes),
                      .masks_every_vector = nest_masks_every_vector(body->target, body->fusion)};

  Patch patch = patches_open(&task->patches);
  transform_sums(task, &patch, outputs);
  Point pixel = patch.corner;
  Value down = patches_open_outputs(&task->patches, &patch, DOWN, &pixel);
  Value across = patches_open_outputs(&task->patches, &patch, ACROSS, &pixel);
  Value start = loop_mul(b, loop_fma(b, down, loop_int(width), across), task->sums.row_pitch);
  Value sums = loop_advance(b, outputs, loop_sub(b, start, task->columns.range.begin));
  for (Sweep sweep = sweep_over(body, &nest, &pixel, task->columns.range); sweep_next(&sweep);) {
    sweep.point.values[contraction_of(body->fusion)] =
        loop_load(b, sums, sweep.point.index[column_axis], nest.lanes);
    nest_prefetch(body, &sweep.point, axes_last(window_pixel_axes(task->window)),
                  patches_distance(&task->patches));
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

static void multiply_at_once(Task task) {
  PointPanels panels = winograd_shared_panels(task.body, &task.variant->filters, &task.columns);
  Value overrun = loop_int(task.variant->masks_channels ? task.lanes : 0);
  task.channels = (Range){loop_int(0), task.body->extents[task.window->channel_axis]};
  task.inputs =
      make_points(&task, loop_add(task.body->b, panels.depth, overrun), task.patches.count);
  transform_inputs(&task);
  multiply_points(&task, &panels);
}

/* The panels of a few channels at a time stay in the cache. The window is one piece. */
static void multiply_in_blocks(Task task) {
  const Body *body = task.body;
  LoopBuilder *b = body->b;
  Value channels = body->extents[task.window->channel_axis],
        block = loop_int(WINOGRAD_CHANNEL_BLOCK);
  Points own = make_points(&task, loop_mul(b, block, task.columns.padded), loop_int(1));
  task.inputs = make_points(&task, block, task.patches.count);
  task.channels.begin = loop_for(b, loop_int(0), channels, block);
  task.channels.end = loop_min(b, loop_add(b, task.channels.begin, block), channels);
  PointPanels panels = {own.array, own.point_pitch,
                        loop_sub(b, task.channels.end, task.channels.begin)};
  transform_inputs(&task);
  winograd_make_panels(body, &task.variant->filters, &task.columns, task.channels, &panels);
  multiply_points(&task, &panels);
  loop_end(b);
}

static void emit_convolution(Body *body, const void *opaque) {
  const WinogradVariant *variant = opaque;
  const TileShape *shape = &variant->filters.shape;
  LoopBuilder *b = body->b;
  Task task = {body, variant, &variant->filters.window, shape->lanes, patches_list(body, variant)};
  task.columns =
      tile_share_columns(b, shape, body->extents[task.window->column_axis],
                         body->group_id[WINOGRAD_COLUMNS], body->group_count[WINOGRAD_COLUMNS]);
  /* A strip may start at the last patch. */
  Value rows = loop_add(b, task.patches.count, loop_int(shape->height - 1));
  task.sums = make_points(&task, task.columns.padded, rows);
  (variant->makes_panels ? multiply_in_blocks : multiply_at_once)(task);
  store_outputs(&task);
}

const Schedule cpu_winograd = {"winograd", emit_convolution};
