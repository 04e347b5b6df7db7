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

/* Index `i` of a patch that has `left` outputs, kept inside the input. Only outputs past the edge
 * depend on what that repeats. */
static Value inside(LoopBuilder *b, Value i, Value left) {
  return loop_min(b, i, loop_add(b, left, loop_int(WINOGRAD_TAPS - 2)));
}

/* Element (row, column) of a square of vectors. */
static Value in_square(const Task *task, Value row, Value column) {
  LoopBuilder *b = task->body->b;
  return loop_mul(b, loop_fma(b, row, loop_int(task->span), column), loop_int(task->lanes));
}

static Value of_point(const Task *task, const Points *points, Value row, Value column) {
  LoopBuilder *b = task->body->b;
  return loop_mul(b, loop_fma(b, row, loop_int(task->span), column), points->point_pitch);
}

static Value square_of_vectors(const Task *task) {
  return loop_private_array(task->body->b, TYPE_F32, task->span * task->span * task->lanes);
}

/* The next patch is asked for meanwhile. */
static void transform_inputs(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  int access = variant->input_access;
  Value half = square_of_vectors(task), channels = body->extents[variant->channel_axis];
  Value step = body_stride(body, access, variant->across_axis);
  Value rows[WINOGRAD_MOST_SPAN], from[WINOGRAD_MOST_SPAN], to[WINOGRAD_MOST_SPAN];

  Patch patch = open_patches(task);
  Value corner = loop_advance(b, body->bases[access], body_offset(body, &patch.corner, access));
  for (int i = 0; i < task->span; i++)
    rows[i] = loop_advance(b, corner,
                           loop_mul(b, inside(b, loop_int(i), patch.height),
                                    body_stride(body, access, variant->down_axis)));
  Value channel = loop_for(b, loop_int(0), channels, loop_int(task->lanes));

  Value column = loop_for(b, loop_int(0), loop_int(task->span), loop_int(1));
  Value offset = loop_fma(b, inside(b, column, patch.width), step, channel);
  for (int i = 0; i < task->span; i++) {
    from[i] = loop_load_first(b, rows[i], offset, task->lanes, loop_sub(b, channels, channel));
    loop_prefetch(b, rows[i], loop_fma(b, step, loop_int(task->side), offset));
  }
  winograd_from_inputs(b, task->side, from, to);
  for (int i = 0; i < task->span; i++)
    loop_store(b, half, in_square(task, loop_int(i), column), to[i]);
  loop_end(b);

  Value target = loop_advance(b, task->inputs.array,
                              loop_fma(b, patch.number, task->inputs.row_pitch, channel));
  Value row = loop_for(b, loop_int(0), loop_int(task->span), loop_int(1));
  for (int i = 0; i < task->span; i++)
    from[i] = loop_load(b, half, in_square(task, row, loop_int(i)), task->lanes);
  winograd_from_inputs(b, task->side, from, to);
  for (int i = 0; i < task->span; i++)
    loop_store(b, target, of_point(task, &task->inputs, row, loop_int(i)), to[i]);
  loop_end(b);

  loop_end(b);
  loop_end(b);
}

/* One point's product, for one tile of columns. */
typedef struct Product {
  Value inputs, panel, sums;
  Value next_panel, lookahead; /* for lookahead_share */
  int width;
} Product;

/* A strip that runs past the last patch repeats it. */
static void multiply_strip(const Task *task, const Product *product, Value top, int height) {
  LoopBuilder *b = task->body->b;
  TileShape shape = task->variant->filters.shape;
  shape.height = height;
  Value channels = task->body->extents[task->variant->channel_axis];
  Value last_patch = loop_sub(b, task->patch_count, loop_int(1));
  Tile tile = tile_of_zeros(b, TYPE_F32, &shape, product->width);
  TileOperands operands = {
      .depths = {loop_int(0), loop_int(1)},
      .panel = product->panel,
      .ahead = lookahead_share(&tile, product->next_panel, channels, top, product->lookahead)};
  for (int i = 0; i < height; i++) {
    Value patch = loop_min(b, loop_add(b, top, loop_int(i)), last_patch);
    operands.rows[i] = loop_advance(b, product->inputs, loop_mul(b, patch, task->inputs.row_pitch));
  }
  tile_multiply_panel(&tile, &operands, (Range){loop_int(0), channels}, shape.unroll);
  tile_store(&tile, loop_advance(b, product->sums, loop_mul(b, top, task->sums.row_pitch)),
             task->sums.row_pitch, (Value){0});
}

/* The panels are read in order, and the strips share out the asking for the next. */
static void multiply_points(const Task *task) {
  const Body *body = task->body;
  const TileShape *shape = &task->variant->filters.shape;
  LoopBuilder *b = body->b;
  Value channels = body->extents[task->variant->channel_axis];
  Value panels_pitch =
      winograd_panels_pitch(b, body->extents[task->variant->column_axis], channels, task->lanes);
  Value share = lookahead_reciprocal(b, shape, task->patch_count, loop_bool(true));
  Value tall_end = loop_sub(b, task->patch_count, loop_int(shape->short_height));
  Value height = loop_int(shape->height);
  Value point_count = loop_int(task->span * task->span);
  Value first_panel = loop_advance(b, body->bases[body->fusion->access_count - 1],
                                   loop_mul(b, task->columns.range.begin, channels));

  Value point = loop_for(b, loop_int(0), point_count, loop_int(1));
  Value panels = loop_advance(b, first_panel, loop_mul(b, point, panels_pitch));
  Value next_point = loop_add(b, point, loop_int(1));
  Value next_panels = loop_select(b, loop_less(b, next_point, point_count),
                                  loop_advance(b, panels, panels_pitch), first_panel);
  Value inputs = loop_advance(b, task->inputs.array, loop_mul(b, point, task->inputs.point_pitch));
  Value sums = loop_advance(b, task->sums.array, loop_mul(b, point, task->sums.point_pitch));
  for (TileWalk walk = {b, shape, &task->columns}; tile_walk_next(&walk);) {
    Value further = loop_add(b, walk.column, loop_int(walk.width * task->lanes));
    Value next = loop_select(b, loop_less(b, further, task->columns.padded),
                             loop_advance(b, panels, loop_mul(b, further, channels)), next_panels);
    Product product = {inputs,
                       loop_advance(b, panels, loop_mul(b, walk.column, channels)),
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
  Value half = square_of_vectors(task), from[WINOGRAD_MOST_SPAN], to[WINOGRAD_MOST_SIDE];
  Value first = loop_for(b, loop_int(0), task->columns.padded, loop_int(task->lanes));
  Value source =
      loop_advance(b, task->sums.array, loop_fma(b, patch->number, task->sums.row_pitch, first));

  Value column = loop_for(b, loop_int(0), loop_int(task->span), loop_int(1));
  for (int i = 0; i < task->span; i++)
    from[i] = loop_load(b, source, of_point(task, &task->sums, loop_int(i), column), task->lanes);
  winograd_to_outputs(b, task->side, from, to);
  for (int i = 0; i < task->side; i++)
    loop_store(b, half, in_square(task, loop_int(i), column), to[i]);
  loop_end(b);

  Value row = loop_for(b, loop_int(0), loop_int(task->side), loop_int(1));
  for (int i = 0; i < task->span; i++)
    from[i] = loop_load(b, half, in_square(task, row, loop_int(i)), task->lanes);
  winograd_to_outputs(b, task->side, from, to);
  for (int i = 0; i < task->side; i++) {
    Value pixel = loop_fma(b, row, loop_int(task->side), loop_int(i));
    loop_store(b, outputs, loop_fma(b, pixel, task->sums.row_pitch, first), to[i]);
  }
  loop_end(b);
  loop_end(b);
}

static void store_outputs(const Task *task) {
  const Body *body = task->body;
  const WinogradVariant *variant = task->variant;
  LoopBuilder *b = body->b;
  Value side = loop_int(task->side);
  Value outputs = loop_private_array(
      b, TYPE_F32, task->side * task->side * (WINOGRAD_MOST_COLUMNS + LOOP_MAX_LANES));
  NestVariant nest = {variant->column_axis, task->lanes,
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
        loop_load(b, sums, sweep.point.index[variant->column_axis], task->lanes);
    nest_prefetch(body, &sweep.point, variant->across_axis, side);
    body_emit_stores(body, &sweep.point, true);
  }
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

/* Both pitches are an odd number of cache lines, which spreads rows and points over the sets. */
static Points make_points(const Task *task, Value columns, Value rows) {
  LoopBuilder *b = task->body->b;
  Value line = loop_int(LOOP_MAX_LANES), one = loop_int(1);
  Value row_lines = loop_or(b, loop_div_up(b, columns, line), one);
  Value point_lines = loop_or(b, loop_mul(b, row_lines, rows), one);
  return (Points){loop_private_array(b, TYPE_F32, WINOGRAD_POINTS_BYTES / sizeof(float)),
                  loop_mul(b, row_lines, line), loop_mul(b, point_lines, line)};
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
  task.inputs = make_points(&task, body->extents[variant->channel_axis], rows);
  task.sums = make_points(&task, task.columns.padded, rows);
  transform_inputs(&task);
  multiply_points(&task);
  store_outputs(&task);
}

const Schedule cpu_winograd = {"winograd", emit_convolution};
