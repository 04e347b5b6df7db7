/* Reductions and fused row kernels: a team passes over each row, once for each depth of reduction.
 * A row that needs several passes stays in registers if it fits. */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/team.h"
#include "lowering/schedule/passes.h"
#include "support/integers.h"

enum {
  /* Enough to pay for the team's barriers. */
  POSITIONS_PER_ITEM = 8,
  /* An item has 64 registers at full occupancy. */
  MOST_HELD_VALUES = 48,
  MOST_HELD_COST = 1024,
  /* An item that adds up more than this loses accuracy, so its row is split. */
  LONGEST_SUM = 2048,
  /* A shorter share of a row is not worth a second launch. */
  SHORTEST_SPLIT_SUM = 32,
};

typedef struct ReduceVariant {
  int32_t is_small, is_across, unroll;
  int32_t held; /* how many positions an item keeps in registers; 0 if it walks over them */
} ReduceVariant;

typedef struct Row {
  const Grid *grid;
  const ReduceVariant *variant;
  Team team;
  Value scratch; /* local memory, with eight bytes for each item */
  Point point;
  Value length; /* 0 if the row is not real */
  Point *held;
  const Pass *pass;
  Variable *totals; /* of the pass */
} Row;

static void accumulate(const Row *row, Point *point, Value counts) {
  LoopBuilder *b = row->grid->b;
  for (int i = 0; i < row->pass->total_count; i++) {
    Value before = loop_get(b, row->totals[i]);
    Value after = body_accumulate(row->grid->body, point, row->pass->totals[i], before);
    loop_set(b, row->totals[i], loop_select(b, counts, after, before));
  }
}

static void visit_positions(const Grid *grid, Point *points, int count, const void *context) {
  const Row *row = context;
  for (int i = 0; i < count; i++)
    accumulate(row, &points[i], loop_bool(true));
  if (row->pass->stores) grid_store_positions(grid, points, count);
}

static Value held_position(const Row *row, int number) {
  return loop_fma(row->grid->b, row->team.size, loop_int(number), row->team.member);
}

/* Past the end of the row, an item holds the last position again. */
static void load_held_positions(Row *row) {
  const Grid *grid = row->grid;
  const Fusion *fusion = grid->body->fusion;
  LoopBuilder *b = grid->b;
  Value last = loop_sub(b, grid_size(grid, fusion->inner), loop_int(1));
  row->held = arena_allocate(loop_arena(b), row->variant->held, sizeof *row->held);
  for (int i = 0; i < row->variant->held; i++) {
    row->held[i] =
        grid_at(grid, &row->point, fusion->inner, loop_min(b, held_position(row, i), last));
    for (int expr = 0; expr < fusion->expr_count; expr++)
      if (fusion->exprs[expr].prim == PRIM_INPUT) body_value(grid->body, &row->held[i], expr);
  }
}

static void visit_held_positions(const Row *row) {
  const Body *body = row->grid->body;
  for (int i = 0; i < row->variant->held; i++) {
    Point *point = &row->held[i];
    for (int expr = 0; expr < body->fusion->expr_count; expr++)
      if (value_exists(row->point.values[expr])) point->values[expr] = row->point.values[expr];
    Value counts = loop_less(body->b, held_position(row, i), row->length);
    accumulate(row, point, counts);
    if (!row->pass->stores) continue;
    loop_if(body->b, counts);
    grid_store_positions(row->grid, point, 1);
    loop_end(body->b);
  }
}

static void emit_pass(Row *row, const Pass *pass) {
  const Body *body = row->grid->body;
  LoopBuilder *b = body->b;
  row->pass = pass;
  row->totals = arena_allocate(loop_arena(b), pass->total_count, sizeof *row->totals);
  for (int i = 0; i < pass->total_count; i++)
    row->totals[i] =
        loop_variable(b, arithmetic_identity(body_combiner(body, pass->totals[i]),
                                             body->fusion->exprs[pass->totals[i]].dtype));
  body_hoist(body, &row->point, pass->needs, pass->need_count);
  if (row->variant->held)
    visit_held_positions(row);
  else
    grid_walk(row->grid, &(Walk){&row->point, body->fusion->inner, row->team.member, row->length,
                                 row->team.size, row->variant->unroll, visit_positions, row});

  for (int i = 0; i < pass->total_count; i++) {
    int expr = pass->totals[i];
    lt_dtype dtype = body->fusion->exprs[expr].dtype;
    Shared shared = {loop_reinterpret(b, row->scratch, arithmetic_memory_type(dtype)), dtype};
    row->point.values[expr] = team_combine(row->grid, &row->team, shared, body_combiner(body, expr),
                                           loop_get(b, row->totals[i]));
  }
}

/* One member may overwrite what all of them load, so that is loaded first, and a barrier comes
 * before the row's stores. False if there is nothing of the kind. */
static bool load_row_values(Row *row) {
  const Body *body = row->grid->body;
  bool has_loaded = false;
  for (int expr = 0; expr < body->fusion->expr_count; expr++)
    if (body->fusion->exprs[expr].prim == PRIM_INPUT && !(body->axes[expr] & body->fusion->inner))
      has_loaded |= value_exists(body_value(body, &row->point, expr));
  return has_loaded;
}

static void emit_reduce(Body *body, const void *bytes) {
  const ReduceVariant *variant = bytes;
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, variant->is_small);
  grid_number_by_subgroups(&grid);
  Row row = {&grid, variant, team_join(&grid, variant->is_across, grid_parameter(&grid, 0)),
             loop_local_array(b, TYPE_U64, grid.group_size), body_origin(body)};
  uint32_t outer = fusion_outer_axes(body->fusion);
  Passes passes = passes_of(body);

  TeamRow mine = team_for_rows(&grid, &row.team, grid_size(&grid, outer));
  row.point = grid_at(&grid, &row.point, outer, mine.index);
  row.length = loop_select(b, mine.is_real, grid_size(&grid, body->fusion->inner), loop_int(0));
  bool shares_loads = load_row_values(&row);
  load_held_positions(&row);
  for (int i = 0; i < passes.count; i++)
    emit_pass(&row, &passes.items[i]);
  if (shares_loads) loop_global_barrier(b);
  loop_if(b, loop_and(b, mine.is_real, loop_equal(b, row.team.member, loop_int(0))));
  body_emit_stores(body, &row.point, true);
  loop_end(b);
  loop_end(b);
}

static const Schedule reduce = {"reduce", emit_reduce};
static const Schedule held_rows = {"rows", emit_reduce};

static int choose_held(const Fusion *fusion, int64_t positions) {
  if (!fusion_revisits_rows(fusion) || positions > 2 * POSITIONS_PER_ITEM) return 0;
  int held = positions > POSITIONS_PER_ITEM ? 2 * POSITIONS_PER_ITEM : POSITIONS_PER_ITEM;
  int64_t registers = 0;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr_loads(expr) && (access_axes(&fusion->accesses[expr->access]) & fusion->inner))
      registers += divide_up(dtype_bytes(expr->dtype), sizeof(float));
  bool fits = held * registers <= MOST_HELD_VALUES && held * fusion_cost(fusion) <= MOST_HELD_COST;
  return fits ? held : 0;
}

/* With `may_split` false, it is the first stage of a row that has been split. */
static void launch_reduce(Planner *planner, Fusion *fusion, bool may_split);

static void launch_first_stage(Planner *planner, Fusion *fusion) {
  launch_reduce(planner, fusion, false);
}

static void launch_reduce(Planner *planner, Fusion *fusion, bool may_split) {
  TeamShape team = team_choose(planner->target, fusion, POSITIONS_PER_ITEM);
  int64_t rows = fusion_size(fusion, fusion_outer_axes(fusion));
  int64_t length = fusion_size(fusion, fusion->inner);
  int64_t tasks = divide_up(rows, team.rows_per_task);
  int64_t positions = divide_up(length, 1 << team.log2_size);
  int64_t parts =
      min_i64(gpu_enough_tasks(planner->target) / tasks, positions / SHORTEST_SPLIT_SUM);
  parts = max_i64(parts, divide_up(positions, LONGEST_SUM));
  if (may_split && gpu_launch_split(planner, fusion, parts, launch_first_stage)) return;

  ReduceVariant variant = {gpu_is_small(max_i64(rows, length)), team.is_across, gpu_unroll(fusion),
                           choose_held(fusion, positions)};
  LaunchShape shape = {variant.held ? &held_rows : &reduce,
                       &variant,
                       sizeof variant,
                       team.literal_axes,
                       {team.log2_size},
                       1};
  gpu_launch(planner, fusion, shape, tasks);
}

void gpu_schedule_reduce(Planner *planner, Fusion *fusion) {
  launch_reduce(planner, fusion, true);
}
