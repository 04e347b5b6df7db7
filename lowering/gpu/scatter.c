/* Scatters, which combine in row-major order with no atomics.
 *
 * Where rows are short or plenty, an item takes a whole row. Otherwise the offsets of each row are
 * sorted, stably, and an item takes each run of equal ones. */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/grid.h"
#include "support/integers.h"

/* Each position waits for memory, and this many such waits take as long as a sort's launches. */
enum { LONGEST_SERIAL_ROW = 64 };

typedef struct ScatterVariant {
  int32_t is_small;
  int32_t offsets, order; /* accesses that move from row to row, to arrays as long as a row */
} ScatterVariant;

/* Opens a loop that gives each item numbers below `count`. */
static Value for_each_item(const Grid *grid, Value count) {
  LoopBuilder *b = grid->b;
  Value items = loop_int(grid->group_size);
  Value first = loop_fma(b, grid_index(grid, loop_group_id(b, 0)), items, grid->item);
  return loop_for(b, first, count, loop_mul(b, grid_index(grid, loop_group_count(b, 0)), items));
}

static void emit_scatter_rows(Body *body, const void *variant) {
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, ((const ScatterVariant *)variant)->is_small);
  uint32_t outer = fusion_outer_axes(body->fusion), inner = body->fusion->inner;
  Point origin = body_origin(body);
  Point row = grid_at(&grid, &origin, outer, for_each_item(&grid, grid_size(&grid, outer)));
  Value position = loop_for(b, loop_int(0), grid_size(&grid, inner), loop_int(1));
  Point point = grid_at(&grid, &row, inner, position);
  grid_store_positions(&grid, &point, 1);
  loop_end(b);
  loop_end(b);
}

static void emit_scatter_runs(Body *body, const void *bytes) {
  const ScatterVariant *variant = bytes;
  const Store *store = &body->fusion->stores[0];
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, variant->is_small);
  uint32_t outer = fusion_outer_axes(body->fusion), inner = body->fusion->inner;
  Point origin = body_origin(body);
  Value rows = grid_size(&grid, outer), one = loop_int(1);

  Value number = for_each_item(&grid, loop_mul(b, rows, grid_size(&grid, inner)));
  Point row = grid_at(&grid, &origin, outer, loop_rem(b, number, rows));
  Value start = loop_convert(b, loop_div(b, number, rows), TYPE_I64);
  Value before = loop_max(b, loop_sub(b, start, one), loop_int(0));
  Value offset =
      body_load(body, &row, variant->offsets, body_load(body, &row, variant->order, start));
  Value previous =
      body_load(body, &row, variant->offsets, body_load(body, &row, variant->order, before));
  Value is_new = loop_or(b, loop_not_equal(b, offset, previous), loop_equal(b, start, loop_int(0)));
  loop_if(b, loop_and(b, is_new, loop_greater_equal(b, offset, loop_int(0))));

  Variable total = loop_variable(b, body_load(body, &row, store->access, offset));
  Value position =
      body_load(body, &row, variant->order, loop_for(b, start, body_size(body, inner), one));
  loop_break_if(b, loop_not_equal(b, body_load(body, &row, variant->offsets, position), offset));
  Point point = grid_at(&grid, &row, inner, grid_index(&grid, position));
  Value value = body_value(body, &point, store->value);
  loop_set(b, total,
           arithmetic_combine(b, store->combine, body->fusion->exprs[store->value].dtype,
                              loop_get(b, total), value));
  loop_end(b);
  body_store(body, &row, store->access, offset, loop_get(b, total));
  loop_end(b);
  loop_end(b);
}

static const Schedule scatter_rows = {"scatter", emit_scatter_rows};
static const Schedule scatter_runs = {"scatter_runs", emit_scatter_runs};

/* Stores the offsets where `rows` says, in arrays that are dense along the inner axes. */
static void store_offsets(Planner *planner, const Fusion *scatter, const Access *rows) {
  Fusion map = fusion_compact(planner->arena, scatter);
  Access access = fusion_dense_access(&map, map.inner, rows->buffer, LT_INT64);
  for (int axis = 0; axis < map.rank; axis++) {
    access.strides[axis] += rows->strides[axis];
    if (!access.strides[axis]) map.extents[axis] = 1;
  }
  map.kind = FUSION_MAP;
  map.inner = 0;
  map.stores[0] = (Store){fusion_add_access(planner->arena, &map, &access), map.stores[0].offsets,
                          .offsets = NONE};
  map = fusion_compact(planner->arena, &map);
  fusion_coalesce(&map);
  gpu_schedule(planner, &map);
}

static void sort_offsets(Planner *planner, int32_t offsets, int32_t order, int64_t rows,
                         int64_t length) {
  Fusion sort = {FUSION_SORT, .rank = 2, .inner = 2, .extents = {rows, length}};
  Access access = fusion_dense_access(&sort, fusion_all_axes(&sort), offsets, LT_INT64);
  Expr argsort = {PRIM_ARGSORT, LT_INT64, 1, .access = NONE, .node = NONE};
  argsort.operands[0] = fusion_add_load(planner->arena, &sort, &access);
  access.buffer = order;
  fusion_add_store(planner->arena, &sort, &access, fusion_add_expr(planner->arena, &sort, argsort));
  fusion_coalesce(&sort);
  gpu_schedule(planner, &sort);
}

/* Rows that have the same offsets, as the columns of an embedding do, share one sort. */
static void prepare_runs(Planner *planner, Fusion *fusion, ScatterVariant *variant) {
  uint32_t axes = gpu_expr_axes(planner->arena, fusion, fusion->stores[0].offsets) & ~fusion->inner;
  int64_t rows = fusion_size(fusion, axes), length = fusion_size(fusion, fusion->inner);
  variant->offsets = gpu_add_scratch(planner, fusion, LT_INT64, rows * length);
  variant->order = gpu_add_scratch(planner, fusion, LT_INT64, rows * length);
  Access *offsets = &fusion->accesses[variant->offsets], *order = &fusion->accesses[variant->order];
  Access dense = fusion_dense_access(fusion, axes, NONE, LT_INT64);
  for (int axis = 0; axis < fusion->rank; axis++)
    offsets->strides[axis] = order->strides[axis] = dense.strides[axis] * length;
  store_offsets(planner, fusion, offsets);
  sort_offsets(planner, offsets->buffer, order->buffer, rows, length);
}

void gpu_schedule_scatter(Planner *planner, Fusion *fusion) {
  gpu_move_axis_last(fusion, gpu_densest_axis(fusion, fusion_outer_axes(fusion)));
  int64_t rows = fusion_size(fusion, fusion_outer_axes(fusion));
  int64_t length = fusion_size(fusion, fusion->inner), items = gpu_group_size(planner->target);
  ScatterVariant variant = {gpu_is_small(rows * length)};
  LaunchShape shape = {&scatter_rows, &variant, sizeof variant,
                       gpu_last_axis(fusion_outer_axes(fusion))};
  int64_t tasks = divide_up(rows, items);
  if (length > LONGEST_SERIAL_ROW && tasks < gpu_enough_tasks(planner->target)) {
    prepare_runs(planner, fusion, &variant);
    shape.schedule = &scatter_runs;
    tasks = divide_up(rows * length, items);
  }
  gpu_launch(planner, fusion, shape, tasks);
}
