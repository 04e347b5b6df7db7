/* An item's place in the launch, and walks over flattened axes. */
#include "lowering/gpu/grid.h"

/* The mask changes nothing, but tells the device's compiler the range. */
static void set_item(Grid *grid, Value number) {
  grid->item = loop_and(grid->b, grid_index(grid, number), loop_int(grid->group_size - 1));
}

Grid grid_begin(const Body *body, bool is_small) {
  return grid_begin_sized(body, is_small, gpu_group_size(body->target));
}

Grid grid_begin_sized(const Body *body, bool is_small, int group_size) {
  LoopBuilder *b = body->b;
  Grid grid = {body, b, is_small ? TYPE_U32 : TYPE_U64, group_size};
  loop_require_group_size(b, grid.group_size, 1, 1);
  set_item(&grid, loop_local_id(b, 0));
  for (int axis = 0; axis < body->fusion->rank; axis++) {
    grid.extents[axis] = grid_index(&grid, body->extents[axis]);
    if (is_small) grid.reciprocals[axis] = loop_div(b, loop_int(UINT32_MAX), grid.extents[axis]);
  }
  return grid;
}

void grid_require_most_registers(const Grid *grid) {
  int size = gpu_subgroup_size(grid->body->target);
  if (size > 1) loop_require_subgroup_size(grid->b, size);
}

void grid_number_by_subgroups(Grid *grid) {
  if (gpu_subgroup_size(grid->body->target) > 1) set_item(grid, loop_subgroup_order(grid->b));
}

Value grid_index(const Grid *grid, Value integer) {
  return loop_convert(grid->b, integer, grid->index_type);
}

Value grid_parameter(const Grid *grid, int number) {
  return grid_index(grid, grid->body->parameters[number]);
}

Value grid_size(const Grid *grid, uint32_t axes) {
  Value size = grid_index(grid, loop_int(1));
  for (int axis = 0; axis < grid->body->fusion->rank; axis++)
    if (axis_in(axes, axis)) size = loop_mul(grid->b, size, grid->extents[axis]);
  return size;
}

Value grid_for_tasks(const Grid *grid, Value count) {
  LoopBuilder *b = grid->b;
  return loop_for(b, grid_index(grid, loop_group_id(b, 0)), count,
                  grid_index(grid, loop_group_count(b, 0)));
}

/* No GPU has an instruction to divide integers. The product with the reciprocal falls short of the
 * quotient by one at most. */
static Value divide_by_extent(const Grid *grid, Value flat, int axis) {
  LoopBuilder *b = grid->b;
  Value extent = grid->extents[axis];
  if (grid->index_type == TYPE_U64) return loop_div(b, flat, extent);
  Value product = loop_mul(b, loop_convert(b, flat, TYPE_U64),
                           loop_convert(b, grid->reciprocals[axis], TYPE_U64));
  Value estimate = grid_index(grid, loop_shift_right(b, product, loop_int(32)));
  Value is_short = loop_greater_equal(b, loop_sub(b, flat, loop_mul(b, estimate, extent)), extent);
  return loop_add(b, estimate, grid_index(grid, is_short));
}

Point grid_at(const Grid *grid, const Point *parent, uint32_t axes, Value flat) {
  LoopBuilder *b = grid->b;
  Point point = body_at_flat(grid->body, parent, 0, flat);
  for (int axis = grid->body->fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(axes, axis)) continue;
    Value index = flat;
    if (axis != __builtin_ctz(axes)) {
      flat = divide_by_extent(grid, flat, axis);
      index = loop_sub(b, index, loop_mul(b, flat, grid->extents[axis]));
    }
    point = body_at(grid->body, &point, axis, loop_convert(b, index, TYPE_I64));
  }
  return point;
}

Shared shared_declare(LoopBuilder *b, lt_dtype dtype, int64_t count) {
  return (Shared){loop_local_array(b, arithmetic_memory_type(dtype), count), dtype};
}

Value shared_load(LoopBuilder *b, Shared shared, Value index) {
  return arithmetic_load(b, shared.dtype, shared.array, index, 1);
}

void shared_store(LoopBuilder *b, Shared shared, Value index, Value value) {
  arithmetic_store(b, shared.dtype, shared.array, index, value);
}

static void walk_in_batches(const Grid *grid, const Walk *walk, Variable next, int count) {
  LoopBuilder *b = grid->b;
  Point *points = arena_allocate(loop_arena(b), count, sizeof *points);
  loop_repeat(b);
  Value first = loop_get(b, next), last = loop_fma(b, walk->step, loop_int(count - 1), first);
  loop_break_if(b, loop_greater_equal(b, last, walk->end));
  for (int i = 0; i < count; i++)
    points[i] =
        grid_at(grid, walk->parent, walk->axes, loop_fma(b, walk->step, loop_int(i), first));
  walk->visit(grid, points, count, walk->context);
  loop_set(b, next, loop_add(b, last, walk->step));
  loop_end(b);
}

void grid_walk(const Grid *grid, const Walk *walk) {
  Variable next = loop_variable(grid->b, walk->begin);
  if (walk->unroll > 1) walk_in_batches(grid, walk, next, walk->unroll);
  walk_in_batches(grid, walk, next, 1);
}

void grid_store_positions(const Grid *grid, Point *points, int count) {
  const Fusion *fusion = grid->body->fusion;
  bool per_row = fusion->kind == FUSION_MAP; /* whose rows are its positions */
  for (int i = 0; i < count; i++)
    for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++)
      if (fusion_stores_per_row(fusion, store) == per_row)
        body_value(grid->body, &points[i], store->value);
  for (int i = 0; i < count; i++)
    body_emit_stores(grid->body, &points[i], per_row);
}
