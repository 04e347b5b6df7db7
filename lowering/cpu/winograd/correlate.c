/* Emits the kernel for the gradient of a weight.
 *
 * A task takes its patches a few at a time. It makes panels of the input's points, and multiplies
 * those by the points of one vector of outputs after another. The last patches complete the sums,
 * which then become taps. So no point leaves the task's private memory. */
#include "lowering/cpu/winograd/kernels.h"

enum { MOST_POINTS = WINOGRAD_LONG_SPAN * WINOGRAD_LONG_SPAN };

/* Floats in memory for each point. */
typedef struct Points {
  Value array, pitch;
} Points;

typedef struct Task {
  const Body *body;
  const TileShape *shape;
  int side;
  Method method;
  bool is_masked;
  TileColumns channels;
  Range outputs;
  Value patch_count;                      /* of those in hand */
  Value offsets, last_rows, last_columns; /* for each, in the gradient of the outputs */
  Points panels;                          /* of the inputs, whose depth is the patches */
  Points vectors;                         /* of the outputs, one for each patch */
  Points sums; /* a row of the channels for each of a vector of outputs */
} Task;

static Points make_points(LoopBuilder *b, Value elements, int64_t most_elements) {
  return (Points){loop_private_array(b, TYPE_F32, MOST_POINTS * (most_elements + LOOP_MAX_LANES)),
                  winograd_pitch(b, elements)};
}

static Grid grid_of_points(const Task *task, const Points *points, Value offset) {
  LoopBuilder *b = task->body->b;
  return winograd_grid_of_points(b, task->method, loop_advance(b, points->array, offset),
                                 points->pitch);
}

static Grid grid_of_pixels(const Task *task, int access, Value offset, Value count) {
  const Body *body = task->body;
  return (Grid){
      loop_advance(body->b, body->bases[access], offset),
      {body_stride(body, access, GRADIENT_DOWN), body_stride(body, access, GRADIENT_ACROSS)},
      task->is_masked ? count : (Value){0}};
}

static Value patches_along(const Task *task, int axis) {
  return loop_div_up(task->body->b, task->body->extents[axis], loop_int(task->side));
}

static Point corner_of(const Task *task, Value patch) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Point corner = body_origin(body);
  for (int axis = GRADIENT_ACROSS; axis > GRADIENT_IMAGES; axis--) {
    Value count = patches_along(task, axis);
    corner =
        body_at(body, &corner, axis, loop_mul(b, loop_rem(b, patch, count), loop_int(task->side)));
    patch = loop_div(b, patch, count);
  }
  return body_at(body, &corner, GRADIENT_IMAGES, patch);
}

static Value last_from(const Body *body, const Point *corner, int axis) {
  return loop_sub(body->b, body->extents[axis],
                  loop_add(body->b, corner->index[axis], loop_int(1)));
}

/* Also lists where each patch is. The next one is asked for meanwhile. */
static void transform_inputs(const Task *task, Value first_patch) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value margin = loop_int(GRADIENT_TAPS - 1);
  Value patch = loop_for(b, loop_int(0), task->patch_count, loop_int(1));
  Point corner = corner_of(task, loop_add(b, first_patch, patch));
  Value last_row = last_from(body, &corner, GRADIENT_DOWN);
  Value last_column = last_from(body, &corner, GRADIENT_ACROSS);
  loop_store(b, task->offsets, patch, body_offset(body, &corner, GRADIENT_OF_OUTPUTS));
  loop_store(b, task->last_rows, patch, last_row);
  loop_store(b, task->last_columns, patch, last_column);
  Value start = body_offset(body, &corner, GRADIENT_INPUTS);

  Value column = loop_for(b, loop_int(0), task->channels.padded, loop_int(task->shape->lanes));
  Value channel = loop_add(b, task->channels.range.begin, column);
  Grid inputs = grid_of_pixels(task, GRADIENT_INPUTS, loop_add(b, start, channel),
                               loop_sub(b, task->channels.range.end, channel));
  inputs.lasts[DOWN] = loop_add(b, last_row, margin);
  inputs.lasts[ACROSS] = loop_add(b, last_column, margin);
  inputs.ahead = loop_mul(b, inputs.steps[ACROSS], loop_int(task->side));
  TilePlace place = tile_place(b, task->shape, &task->channels, column);
  Value line = loop_fma(b, patch, place.width, loop_sub(b, column, place.start));
  Grid points =
      grid_of_points(task, &task->panels, loop_fma(b, place.start, task->patch_count, line));
  winograd_transform(b, TRANSFORM_FROM_INPUTS, task->method, task->shape->lanes, &inputs, &points);
  loop_end(b);
  loop_end(b);
}

/* The next cache line of outputs is asked for meanwhile. */
static void transform_outputs(const Task *task, Value output) {
  LoopBuilder *b = task->body->b;
  int lanes = task->shape->lanes;
  Value patch = loop_for(b, loop_int(0), task->patch_count, loop_int(1));
  Grid outputs = grid_of_pixels(task, GRADIENT_OF_OUTPUTS,
                                loop_add(b, loop_load(b, task->offsets, patch, 1), output),
                                loop_sub(b, task->outputs.end, output));
  outputs.lasts[DOWN] = loop_load(b, task->last_rows, patch, 1);
  outputs.lasts[ACROSS] = loop_load(b, task->last_columns, patch, 1);
  outputs.ahead = loop_int(LOOP_MAX_LANES);
  Grid points = grid_of_points(task, &task->vectors, loop_mul(b, patch, loop_int(lanes)));
  winograd_transform(b, TRANSFORM_FROM_OUTPUTS, task->method, lanes, &outputs, &points);
  loop_end(b);
}

static Value of_point(LoopBuilder *b, const Points *points, Value point) {
  return loop_advance(b, points->array, loop_mul(b, point, points->pitch));
}

static void multiply_points(const Task *task, Value adds) {
  LoopBuilder *b = task->body->b;
  const TileShape *shape = task->shape;
  Value pitch = task->channels.padded, lanes = loop_int(shape->lanes);
  Value point = loop_for(b, loop_int(0), loop_int(winograd_points(task->method)), loop_int(1));
  for (TileWalk walk = {b, shape, &task->channels}; tile_walk_next(&walk);) {
    Value top = loop_for(b, loop_int(0), lanes, loop_int(shape->height));
    Tile tile = tile_of_zeros(b, TYPE_F32, shape, walk.width);
    TileOperands operands = {.depths = {loop_int(0), lanes},
                             .panel = loop_advance(b, of_point(b, &task->panels, point),
                                                   loop_mul(b, walk.column, task->patch_count))};
    Value strip = loop_advance(b, of_point(b, &task->vectors, point), top);
    for (int row = 0; row < shape->height; row++)
      operands.rows[row] = loop_advance(b, strip, loop_int(row));
    tile_multiply_panel(&tile, &operands, (Range){loop_int(0), task->patch_count});
    Value corner = loop_fma(b, top, pitch, walk.column);
    tile_store(&tile, loop_advance(b, of_point(b, &task->sums, point), corner), pitch, adds);
    loop_end(b);
  }
  loop_end(b);
}

static void store_taps(const Task *task, Value output) {
  const Body *body = task->body;
  LoopBuilder *b = body->b;
  Value lanes = loop_int(task->shape->lanes);
  Value rows = loop_min(b, loop_sub(b, task->outputs.end, output), lanes);
  Point part = body_origin(body);
  part = body_at(body, &part, GRADIENT_IMAGES, body->group_id[GRADIENT_PARTS]);
  Value row = loop_for(b, loop_int(0), rows, loop_int(1));
  Point filter = body_at(body, &part, GRADIENT_OUTPUTS, loop_add(b, output, row));
  Value start = body_offset(body, &filter, GRADIENT_OF_TAPS);
  Value column = loop_for(b, loop_int(0), task->channels.padded, lanes);
  Value channel = loop_add(b, task->channels.range.begin, column);
  Grid sums = grid_of_points(task, &task->sums, loop_fma(b, row, task->channels.padded, column));
  Grid taps = grid_of_pixels(task, GRADIENT_OF_TAPS, loop_add(b, start, channel),
                             loop_sub(b, task->channels.range.end, channel));
  winograd_transform(b, TRANSFORM_TO_TAPS, task->method, task->shape->lanes, &sums, &taps);
  loop_end(b);
  loop_end(b);
}

static Task begin_task(const Body *body, const GradientVariant *variant) {
  LoopBuilder *b = body->b;
  Task task = {body, &variant->shape, variant->side, gradient_method(variant->side),
               variant->is_masked};
  Value lanes = loop_int(task.shape->lanes), outputs = body->extents[GRADIENT_OUTPUTS];
  task.channels = tile_share_columns(b, task.shape, body->extents[GRADIENT_CHANNELS],
                                     body->group_id[GRADIENT_CHANNEL_TASKS],
                                     body->group_count[GRADIENT_CHANNEL_TASKS]);
  task.outputs = range_of_task(body, GRADIENT_OUTPUT_TASKS, outputs, task.shape->lanes);
  task.offsets = loop_private_array(b, TYPE_I64, GRADIENT_MOST_PATCHES);
  task.last_rows = loop_private_array(b, TYPE_I64, GRADIENT_MOST_PATCHES);
  task.last_columns = loop_private_array(b, TYPE_I64, GRADIENT_MOST_PATCHES);
  Value patches = body->parameters[0], padded = task.channels.padded;
  task.panels =
      make_points(b, loop_mul(b, patches, padded), GRADIENT_MOST_PATCHES * GRADIENT_MOST_CHANNELS);
  task.vectors =
      make_points(b, loop_mul(b, patches, lanes), GRADIENT_MOST_PATCHES * LOOP_MAX_LANES);
  task.sums = make_points(b, loop_mul(b, lanes, padded),
                          GRADIENT_MOST_OUTPUTS * (GRADIENT_MOST_CHANNELS + LOOP_MAX_LANES));
  return task;
}

static void emit_gradient(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  Task task = begin_task(body, variant);
  Value lanes = loop_int(task.shape->lanes), step = body->parameters[0];
  Value per_image =
      loop_mul(b, patches_along(&task, GRADIENT_DOWN), patches_along(&task, GRADIENT_ACROSS));
  Range patches = range_of_task(body, GRADIENT_PARTS,
                                loop_mul(b, body->extents[GRADIENT_IMAGES], per_image), 1);
  /* If the patches come all at once, each vector of outputs can have the same sums. */
  Value all_sums = task.sums.array;
  Value sums_step = loop_select(
      b, loop_less(b, step, loop_sub(b, patches.end, patches.begin)),
      loop_mul(b, task.sums.pitch, loop_int(winograd_points(task.method))), loop_int(0));

  Value first = loop_for(b, patches.begin, patches.end, step);
  Value left = loop_sub(b, patches.end, first);
  task.patch_count = loop_min(b, left, step);
  transform_inputs(&task, first);
  Value output = loop_for(b, task.outputs.begin, task.outputs.end, lanes);
  Value vector = loop_div(b, loop_sub(b, output, task.outputs.begin), lanes);
  task.sums.array = loop_advance(b, all_sums, loop_mul(b, vector, sums_step));
  transform_outputs(&task, output);
  multiply_points(&task, loop_greater(b, first, patches.begin));
  loop_if(b, loop_less_equal(b, left, step));
  store_taps(&task, output);
  loop_end(b);
  loop_end(b);
  loop_end(b);
}

const Schedule cpu_winograd_gradient = {"winograd_gradient", emit_gradient};
