/* Emits the kernel of tiles.h, and launches it. */
#include "lowering/gpu/attention/tiles.h"

#include "lowering/gpu/team.h"

/* A register for each row of an item's square. A loop over the rows sees its own in the first, and
 * turns the ring. So what is done for a row is emitted once, and no register needs an address. */
typedef struct Ring {
  Variable rows[TILE_LANES];
} Ring;

typedef struct Emitter {
  Tiles tiles;
  LoopBuilder *b;
  const Body *body;
  const TilesVariant *variant;
  const uint32_t *axes; /* by attention_survey */
  Team team;            /* the items that share rows */
  Value scratch;        /* local memory, with eight bytes for each item */
  Span lines, features;
  Ring *rings; /* for each expression that is a source or a total */
  Ring sums[TILE_MOST_FEATURE_TILES];
} Emitter;

static Ring ring_of(LoopBuilder *b, Value initial) {
  Ring ring;
  for (int row = 0; row < TILE_LANES; row++)
    ring.rows[row] = loop_variable(b, initial);
  return ring;
}

static Value ring_first(LoopBuilder *b, const Ring *ring) {
  return loop_get(b, ring->rows[0]);
}

static void ring_turn(LoopBuilder *b, const Ring *ring) {
  Value first = ring_first(b, ring);
  for (int row = 1; row < TILE_LANES; row++)
    loop_set(b, ring->rows[row - 1], loop_get(b, ring->rows[row]));
  loop_set(b, ring->rows[TILE_LANES - 1], first);
}

static Ring ring_of_zeros(const Emitter *e) {
  Value zero = loop_number(arithmetic_register_type(e->tiles.dtype), 0);
  return ring_of(e->b, loop_splat(e->b, zero, TILE_LANES));
}

static const Expr *expr_at(const Emitter *e, int index) {
  return &e->body->fusion->exprs[index];
}

static Value count_to(const Emitter *e, Value end, int step) {
  return loop_for(e->b, grid_index(&e->tiles.grid, loop_int(0)), end, loop_int(step));
}

static Value combine(const Emitter *e, const Team *team, Prim combiner, lt_dtype dtype,
                     Value value) {
  Shared shared = {loop_reinterpret(e->b, e->scratch, arithmetic_memory_type(dtype)), dtype};
  return team_combine(&e->tiles.grid, team, shared, combiner, value);
}

/* Opens the loop over the rows of this item's square, and yields the row's place in the tile. */
static Value open_rows(const Emitter *e) {
  return loop_add(e->b, e->tiles.top, count_to(e, loop_int(TILE_LANES), 1));
}

static void close_rows(const Emitter *e, bool turns_sources) {
  for (int i = 0; i < e->body->fusion->expr_count; i++)
    if (expr_at(e, i)->prim == PRIM_REDUCE || (turns_sources && expr_is_source(expr_at(e, i))))
      ring_turn(e->b, &e->rings[i]);
  for (int tile = 0; tile < e->variant->feature_tiles; tile++)
    ring_turn(e->b, &e->sums[tile]);
  loop_end(e->b);
}

/* ---- One tile. */

static Value tile_is_skipped(const Emitter *e, Span columns) {
  LoopBuilder *b = e->b;
  const Grid *grid = &e->tiles.grid;
  Variable all = loop_variable(b, loop_bool(true));
  Value place = loop_for(b, grid->item, loop_int(TILE_SIDE * TILE_SIDE), loop_int(GPU_GROUP_SIZE));
  Point line =
      tiles_at(&e->tiles, &e->tiles.batch, e->lines, loop_div(b, place, loop_int(TILE_SIDE)));
  Point point = tiles_at(&e->tiles, &line, columns, loop_rem(b, place, loop_int(TILE_SIDE)));
  loop_set(b, all,
           loop_and(b, loop_get(b, all), body_value(e->body, &point, e->variant->is_skipped)));
  loop_end(b);
  Team group = team_join(grid, false, grid_index(grid, loop_int(gpu_log2_up(GPU_GROUP_SIZE))));
  return combine(e, &group, PRIM_MINIMUM, LT_BOOL, loop_get(b, all));
}

static void multiply_sources(const Emitter *e, Span columns) {
  bool lines_are_rows = e->lines.axis < columns.axis;
  for (int i = 0; i < e->body->fusion->expr_count; i++) {
    if (!expr_is_source(expr_at(e, i))) continue;
    const int16_t *factors = expr_at(e, i)->operands;
    e->rings[i] = ring_of_zeros(e);
    tiles_multiply_source(&e->tiles, e->rings[i].rows, factors[!lines_are_rows],
                          factors[lines_are_rows], e->lines, columns,
                          axes_last(e->body->axes[factors[0]] | e->body->axes[factors[1]]));
  }
}

/* One row of this item's square. */
typedef struct Row {
  Point points[TILE_LANES];
  Value counts[TILE_LANES]; /* whether each is inside the sweep */
} Row;

static Row enter_row(const Emitter *e, Value place, Span columns) {
  Row row;
  Point line = tiles_at(&e->tiles, &e->tiles.batch, e->lines, place);
  for (int lane = 0; lane < TILE_LANES; lane++) {
    Value column = loop_add(e->b, e->tiles.side, loop_int(lane));
    row.points[lane] = tiles_at(&e->tiles, &line, columns, column);
    row.counts[lane] = tiles_is_inside(&e->tiles, columns, column);
    for (int i = 0; i < e->body->fusion->expr_count; i++)
      if (expr_is_source(expr_at(e, i)))
        row.points[lane].values[i] =
            loop_extract(e->b, ring_first(e->b, &e->rings[i]), loop_int(lane));
  }
  return row;
}

static Value accumulate(const Emitter *e, Row *row, int expr) {
  Value total = ring_first(e->b, &e->rings[expr]);
  for (int lane = 0; lane < TILE_LANES; lane++)
    total = loop_select(e->b, row->counts[lane],
                        body_accumulate(e->body, &row->points[lane], expr, total), total);
  return total;
}

static bool follows_peak(const Emitter *e, int sink) {
  return e->axes[expr_at(e, sink)->operands[0]] & NEEDS_SINK;
}

static void rescale(const Emitter *e, const Ring *ring, Value factor) {
  loop_set(e->b, ring->rows[0], loop_mul(e->b, ring_first(e->b, ring), factor));
}

static Value shift_of(LoopBuilder *b, lt_dtype dtype, Value peak) {
  Value least = arithmetic_constant(b, dtype, attention_shift_bound(dtype, true));
  Value most = arithmetic_constant(b, dtype, attention_shift_bound(dtype, false));
  return loop_min(b, most, loop_max(b, least, peak));
}

/* Takes this tile into the row's maximum, and brings what follows that to the new shift. */
static void raise_peak(const Emitter *e, Row *row) {
  LoopBuilder *b = e->b;
  int peak = e->variant->peak;
  lt_dtype dtype = expr_at(e, peak)->dtype;
  Value before = ring_first(b, &e->rings[peak]);
  Value after = combine(e, &e->team, PRIM_MAXIMUM, dtype, accumulate(e, row, peak));
  loop_set(b, e->rings[peak].rows[0], after);
  for (int lane = 0; lane < TILE_LANES; lane++)
    row->points[lane].values[peak] = after;

  Value fall = loop_sub(b, shift_of(b, dtype, before), shift_of(b, dtype, after));
  Value factor = arithmetic_apply(b, PRIM_MATH, MATH_EXP, dtype, dtype, &fall);
  for (int i = 0; i < e->body->fusion->expr_count; i++)
    if (expr_at(e, i)->prim == PRIM_REDUCE && follows_peak(e, i)) rescale(e, &e->rings[i], factor);
  for (int tile = 0; tile < e->variant->feature_tiles; tile++)
    if (follows_peak(e, e->variant->product)) rescale(e, &e->sums[tile], factor);
}

static void store_weights(const Emitter *e, Row *row, Value place) {
  LoopBuilder *b = e->b;
  const Expr *product = expr_at(e, e->variant->product);
  Value weights = loop_splat(b, loop_number(e->tiles.left.type, 0), TILE_LANES);
  for (int lane = 0; lane < TILE_LANES; lane++) {
    Value weight = body_value(e->body, &row->points[lane], product->operands[0]);
    Value counts = row->counts[lane];
    if (product->operand_count == 3) {
      counts = loop_and(b, counts, body_value(e->body, &row->points[lane], product->operands[2]));
      weight = loop_select(b, loop_equal(b, weight, loop_float(0)), loop_float(0), weight);
    }
    weights =
        loop_insert(b, weights, loop_int(lane), loop_select(b, counts, weight, loop_float(-0.0)));
  }
  loop_store(b, e->tiles.left, loop_fma(b, place, loop_int(TILE_PITCH), e->tiles.side), weights);
}

static Span feature_tile(const Emitter *e, int tile) {
  return (Span){e->features.axis, loop_add(e->b, e->features.first, loop_int(tile * TILE_SIDE))};
}

static void take_tile(const Emitter *e, Span columns) {
  const TilesVariant *variant = e->variant;
  multiply_sources(e, columns);
  if (variant->product != NONE) loop_barrier(e->b); /* the weights replace a source's panel */
  Value place = open_rows(e);
  Row row = enter_row(e, place, columns);
  if (variant->peak != NONE) raise_peak(e, &row);
  for (int i = 0; i < e->body->fusion->expr_count; i++)
    if (expr_at(e, i)->prim == PRIM_REDUCE && i != variant->peak)
      loop_set(e->b, e->rings[i].rows[0], accumulate(e, &row, i));
  if (variant->product != NONE) store_weights(e, &row, place);
  close_rows(e, true);
  for (int tile = 0; tile < variant->feature_tiles; tile++) {
    const Expr *product = expr_at(e, variant->product);
    tiles_multiply_weights(&e->tiles, e->sums[tile].rows, product->operands[1], columns,
                           feature_tile(e, tile), product->operand_count == 3);
  }
}

/* ---- One task. */

/* A loop over the item's features, so that whatever follows the product is emitted once. */
static void store_features(const Emitter *e, const Point *line) {
  LoopBuilder *b = e->b;
  int count = e->variant->feature_tiles * TILE_LANES;
  Value number = count_to(e, loop_int(count), 1), sum = loop_number(e->tiles.left.type, 0);
  for (int i = 0; i < count; i++) {
    Value lane = loop_extract(b, ring_first(b, &e->sums[i / TILE_LANES]), loop_int(i % TILE_LANES));
    sum = loop_select(b, loop_equal(b, number, loop_int(i)), lane, sum);
  }
  Value feature = loop_fma(b, loop_div(b, number, loop_int(TILE_LANES)), loop_int(TILE_SIDE),
                           loop_add(b, e->tiles.side, loop_rem(b, number, loop_int(TILE_LANES))));
  loop_if(b, tiles_is_inside(&e->tiles, e->features, feature));
  Point point = tiles_at(&e->tiles, line, e->features, feature);
  point.values[e->variant->product] = sum;
  body_emit_stores(e->body, &point, false);
  loop_end(b);
  loop_end(b);
}

static void store_results(const Emitter *e) {
  LoopBuilder *b = e->b;
  Value place = open_rows(e);
  Point line = tiles_at(&e->tiles, &e->tiles.batch, e->lines, place);
  for (int i = 0; i < e->body->fusion->expr_count; i++) {
    const Expr *expr = expr_at(e, i);
    if (expr->prim != PRIM_REDUCE) continue;
    line.values[i] = ring_first(b, &e->rings[i]);
    if (i != e->variant->peak)
      line.values[i] = combine(e, &e->team, expr->attribute, expr->dtype, line.values[i]);
  }
  loop_if(b, tiles_is_inside(&e->tiles, e->lines, place));
  if (e->variant->product != NONE) store_features(e, &line);
  loop_if(b, loop_equal(b, loop_add(b, e->features.first, e->tiles.side), loop_int(0)));
  body_emit_stores(e->body, &line, true);
  loop_end(b);
  loop_end(b);
  close_rows(e, false);
}

/* Takes the fastest part off a task's number: a stretch of `length` of the axis. */
static Span take_span(const Emitter *e, Value *task, int axis, Value count, int length) {
  Span span = {axis, loop_mul(e->b, loop_rem(e->b, *task, count), loop_int(length))};
  *task = loop_div(e->b, *task, count);
  return span;
}

static uint32_t batch_axes(const TilesVariant *variant) {
  return (1U << min_i64(variant->line_axis, variant->sweep_axis)) - 1;
}

static void open_tasks(Emitter *e) {
  LoopBuilder *b = e->b;
  const Grid *grid = &e->tiles.grid;
  const TilesVariant *variant = e->variant;
  uint32_t features = e->body->fusion->inner;
  int width = TILE_SIDE * (int)max_i64(variant->feature_tiles, 1);
  Value across = loop_div_up(b, grid_size(grid, features), loop_int(width));
  Value down = loop_div_up(b, grid->extents[variant->line_axis], loop_int(TILE_SIDE));
  Value task = grid_for_tasks(
      grid, loop_mul(b, loop_mul(b, across, down), grid_size(grid, batch_axes(variant))));
  e->features = take_span(e, &task, axes_last(features), across, width);
  e->lines = take_span(e, &task, variant->line_axis, down, TILE_SIDE);
  Point origin = body_origin(e->body);
  e->tiles.batch = grid_at(grid, &origin, batch_axes(variant), task);
}

static Emitter begin(Body *body, const TilesVariant *variant) {
  LoopBuilder *b = body->b;
  const Fusion *fusion = body->fusion;
  Emitter e = {{grid_begin(body, variant->is_small), fusion->exprs[contraction_of(fusion)].dtype},
               b,
               body,
               variant,
               attention_survey(loop_arena(b), fusion,
                                (int)max_i64(variant->line_axis, variant->sweep_axis))};
  for (int i = 0; i < fusion->expr_count; i++)
    body->axes[i] = e.axes[i] & fusion_all_axes(fusion);
  Grid *grid = &e.tiles.grid;
  grid_number_by_subgroups(grid);
  grid_require_most_registers(grid);
  e.team = team_join(grid, false, grid_index(grid, loop_int(gpu_log2_up(TILE_ITEMS_ACROSS))));
  e.tiles.top = loop_mul(b, e.team.number, loop_int(TILE_LANES));
  e.tiles.side = loop_mul(b, e.team.member, loop_int(TILE_LANES));
  ScalarType type = arithmetic_register_type(e.tiles.dtype);
  e.tiles.left = loop_local_array(b, type, (int64_t)TILE_SIDE * TILE_PITCH);
  e.tiles.right = loop_local_array(b, type, (int64_t)TILE_PANEL_DEPTH * TILE_PITCH);
  e.scratch = loop_local_array(b, TYPE_U64, GPU_GROUP_SIZE);
  e.rings = arena_allocate(loop_arena(b), fusion->expr_count, sizeof *e.rings);
  return e;
}

static void emit_tiles(Body *body, const void *bytes) {
  const TilesVariant *variant = bytes;
  LoopBuilder *b = body->b;
  Emitter e = begin(body, variant);
  open_tasks(&e);
  for (int i = 0; i < body->fusion->expr_count; i++)
    if (expr_at(&e, i)->prim == PRIM_REDUCE)
      e.rings[i] = ring_of(b, arithmetic_identity(body_combiner(body, i), expr_at(&e, i)->dtype));
  for (int tile = 0; tile < variant->feature_tiles; tile++)
    e.sums[tile] = ring_of_zeros(&e);

  Span columns = {variant->sweep_axis,
                  count_to(&e, e.tiles.grid.extents[variant->sweep_axis], TILE_SIDE)};
  if (variant->is_skipped != NONE) loop_if(b, loop_not(b, tile_is_skipped(&e, columns)));
  take_tile(&e, columns);
  if (variant->is_skipped != NONE) loop_end(b);
  loop_end(b);
  store_results(&e);
  loop_end(b);
}

static const Schedule gpu_attention = {"attention", emit_tiles};

bool tiles_fit(const Target *target, lt_dtype dtype) {
  int64_t bytes = (TILE_SIDE + TILE_PANEL_DEPTH) * TILE_PITCH * dtype_bytes(dtype);
  return gpu_group_size(target) == GPU_GROUP_SIZE &&
         bytes + GPU_GROUP_SIZE * dtype_bytes(LT_INT64) <= target->local_bytes;
}

void tiles_launch(Planner *planner, Fusion *fusion, TilesVariant variant) {
  fusion->inner = 0;
  if (variant.product != NONE) {
    const Expr *product = &fusion->exprs[variant.product];
    fusion->inner = product_features(product);
    bool has_registers = product->dtype != LT_FLOAT64;
    variant.feature_tiles = has_registers && fusion_size(fusion, fusion->inner) > TILE_SIDE
                                ? TILE_MOST_FEATURE_TILES
                                : 1;
    if (product_sums_along(product, variant.line_axis)) variant.line_axis = variant.sweep_axis--;
  }
  int64_t lines = fusion->extents[variant.line_axis];
  int64_t tasks =
      fusion_size(fusion, batch_axes(&variant)) * divide_up(lines, TILE_SIDE) *
      divide_up(fusion_size(fusion, fusion->inner), TILE_SIDE * max_i64(variant.feature_tiles, 1));
  variant.is_small =
      gpu_is_small(max_i64(tasks, max_i64(lines, fusion->extents[variant.sweep_axis])));
  gpu_launch(planner, fusion,
             (LaunchShape){&gpu_attention, &variant, sizeof variant, fusion_all_axes(fusion),
                           .only_unit_literals = true},
             tasks);
}
