/* Elementwise kernels. Neighbouring items store neighbouring elements, and a load that is dense
 * along another axis is turned round in local memory. */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/grid.h"
#include "support/integers.h"

enum {
  TILE = GPU_COALESCED_ITEMS,
  /* One more than the side, so that a column of the tile lies in 32 different banks. */
  TILE_PITCH = TILE + 1,
  /* Each takes up to 8 KB of local memory. */
  MOST_TURNED_LOADS = 3,
  /* Along a shorter axis, the cache serves a strided load as well as a tile would. */
  SHORTEST_TURNED_AXIS = 8,
};

typedef struct MapVariant {
  int32_t is_small, unroll;
  int32_t turned_count,
      turned[MOST_TURNED_LOADS]; /* loads that are dense along the second last axis */
} MapVariant;

static void visit_positions(const Grid *grid, Point *points, int count, const void *context) {
  (void)context;
  grid_store_positions(grid, points, count);
}

static void emit_elementwise(Body *body, const void *bytes) {
  const MapVariant *variant = bytes;
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, variant->is_small);
  uint32_t axes = fusion_all_axes(body->fusion);
  Point origin = body_origin(body);
  Value size = grid_size(&grid, axes), span = loop_int(grid.group_size * variant->unroll);
  Value first = loop_mul(b, grid_for_tasks(&grid, loop_div_up(b, size, span)), span);
  grid_walk(&grid, &(Walk){&origin, axes, loop_add(b, first, grid.item),
                           loop_min(b, loop_add(b, first, span), size), loop_int(grid.group_size),
                           variant->unroll, visit_positions});
  loop_end(b);
}

typedef struct Tile {
  Point corner;      /* of the axes before the last two */
  Value row, column; /* where it begins along those two */
} Tile;

static Tile open_tiles(const Grid *grid) {
  LoopBuilder *b = grid->b;
  int last = grid->body->fusion->rank - 1;
  uint32_t leading = (1U << (last - 1)) - 1;
  Value side = loop_int(TILE), across = loop_div_up(b, grid->extents[last], side);
  Value down = loop_div_up(b, grid->extents[last - 1], side);
  Value task =
      grid_for_tasks(grid, loop_mul(b, loop_mul(b, across, down), grid_size(grid, leading)));
  Value band = loop_div(b, task, across);
  Point origin = body_origin(grid->body);
  return (Tile){grid_at(grid, &origin, leading, loop_div(b, band, down)),
                loop_mul(b, loop_rem(b, band, down), side),
                loop_mul(b, loop_rem(b, task, across), side)};
}

/* Opens a branch that is taken if this cell of the tile is inside the extents. */
static Point open_cell(const Grid *grid, const Tile *tile, Value row, Value column) {
  LoopBuilder *b = grid->b;
  int last = grid->body->fusion->rank - 1;
  row = loop_add(b, tile->row, row);
  column = loop_add(b, tile->column, column);
  loop_if(b, loop_and(b, loop_less(b, row, grid->extents[last - 1]),
                      loop_less(b, column, grid->extents[last])));
  Point line = grid_at(grid, &tile->corner, 1U << (last - 1), row);
  return grid_at(grid, &line, 1U << last, column);
}

static void emit_transpose(Body *body, const void *bytes) {
  const MapVariant *variant = bytes;
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, variant->is_small);
  Shared tiles[MOST_TURNED_LOADS];
  for (int i = 0; i < variant->turned_count; i++)
    tiles[i] = shared_declare(b, body->fusion->exprs[variant->turned[i]].dtype, TILE * TILE_PITCH);
  Value fast = loop_rem(b, grid.item, loop_int(TILE)),
        first = loop_div(b, grid.item, loop_int(TILE));
  Value step = loop_int(grid.group_size / TILE), pitch = loop_int(TILE_PITCH);

  Tile tile = open_tiles(&grid);
  Value column = loop_for(b, first, loop_int(TILE), step);
  Point point = open_cell(&grid, &tile, fast, column);
  for (int i = 0; i < variant->turned_count; i++)
    shared_store(b, tiles[i], loop_fma(b, fast, pitch, column),
                 body_value(body, &point, variant->turned[i]));
  loop_end(b);
  loop_end(b);
  loop_barrier(b);

  Value row = loop_for(b, first, loop_int(TILE), step);
  point = open_cell(&grid, &tile, row, fast);
  for (int i = 0; i < variant->turned_count; i++)
    point.values[variant->turned[i]] = shared_load(b, tiles[i], loop_fma(b, row, pitch, fast));
  grid_store_positions(&grid, &point, 1);
  loop_end(b);
  loop_end(b);
  loop_barrier(b);
  loop_end(b);
}

static const Schedule elementwise = {"elementwise", emit_elementwise};
static const Schedule transpose = {"transpose", emit_transpose};

/* Whether this is a load that is dense along `axis`, and far from it along the last. */
static bool needs_turning(const Fusion *fusion, int expr, int axis) {
  if (fusion->exprs[expr].prim != PRIM_INPUT) return false;
  const int64_t *strides = fusion->accesses[fusion->exprs[expr].access].strides;
  int64_t along_last = strides[fusion->rank - 1];
  return strides[axis] == 1 &&
         (along_last >= SHORTEST_TURNED_AXIS || along_last <= -SHORTEST_TURNED_AXIS);
}

/* If any load needs turning, notes those that do, and makes their dense axis the second last. */
static void choose_turned_loads(Fusion *fusion, MapVariant *variant) {
  int last = fusion->rank - 1;
  for (int axis = last - 1; axis >= 0 && !variant->turned_count; axis--) {
    if (min_i64(fusion->extents[axis], fusion->extents[last]) < SHORTEST_TURNED_AXIS) continue;
    for (int i = 0; i < fusion->expr_count && variant->turned_count < MOST_TURNED_LOADS; i++)
      if (needs_turning(fusion, i, axis)) variant->turned[variant->turned_count++] = i;
    if (!variant->turned_count) continue;
    gpu_move_axis_last(fusion, axis);
    gpu_move_axis_last(fusion, last - 1);
  }
}

/* Only a write through a view can be dense along an axis other than the last. */
static void put_stored_axis_last(Fusion *fusion) {
  const Access *stored = &fusion->accesses[fusion->stores[0].access];
  for (int axis = 0; axis < fusion->rank - 1; axis++)
    if (stored->strides[axis] == 1) {
      gpu_move_axis_last(fusion, axis);
      return;
    }
}

void gpu_schedule_map(Planner *planner, Fusion *fusion) {
  put_stored_axis_last(fusion);
  const Target *target = planner->target;
  int64_t size = fusion_size(fusion, fusion_all_axes(fusion));
  int group_size = gpu_group_size(target), last = fusion->rank - 1;
  MapVariant variant = {gpu_is_small(size), gpu_unroll(fusion)};
  LaunchShape shape = {&elementwise, &variant, sizeof variant,
                       gpu_last_axis(fusion_all_axes(fusion))};
  int64_t tasks = divide_up(size, group_size * variant.unroll);
  int64_t most_tile_bytes = MOST_TURNED_LOADS * TILE * TILE_PITCH * (int64_t)sizeof(double);
  if (group_size >= TILE && target->local_bytes >= most_tile_bytes)
    choose_turned_loads(fusion, &variant);
  if (variant.turned_count) {
    int64_t rows = fusion->extents[last - 1], columns = fusion->extents[last];
    shape.schedule = &transpose;
    shape.literal_axes |= shape.literal_axes >> 1;
    tasks = size / rows / columns * divide_up(rows, TILE) * divide_up(columns, TILE);
  }
  gpu_launch(planner, fusion, shape, tasks);
}
