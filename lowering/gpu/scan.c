/* Scans: a team goes along its row, and carries the total so far. A long row is cut into chunks,
 * whose totals are found and scanned first, to give each chunk its carry. */
#include "lowering/gpu/gpu.h"
#include "lowering/gpu/team.h"
#include "support/integers.h"

enum {
  /* In steps of a team. A shorter chunk is not worth two more launches. */
  SHORTEST_CHUNK = 8,
  /* A carry that adds up more steps than this loses accuracy. */
  LONGEST_CHUNK = 2048,
};

typedef enum ScanStage { STAGE_WHOLE, STAGE_TOTALS, STAGE_CARRIED } ScanStage;
enum { PARAMETER_LOG2_TEAM, PARAMETER_CHUNK, PARAMETER_COUNT };

typedef struct ScanVariant {
  int32_t is_small, is_across;
  int32_t stage;   /* a ScanStage */
  int32_t carries; /* the access of the chunks' totals, by chunk and then by row */
} ScanVariant;

typedef struct Chunk {
  const Grid *grid;
  Team team;
  Point row;
  Value begin, end; /* equal if the row is not real */
  int scan;         /* the expression */
} Chunk;

/* Returns the last carry. Every team takes as many steps as the longest chunk needs. */
static Value scan_chunk(const Chunk *chunk, Value first_carry, bool stores) {
  const Grid *grid = chunk->grid;
  const Body *body = grid->body;
  const Expr *scan = &body->fusion->exprs[chunk->scan];
  LoopBuilder *b = grid->b;
  Prim combiner = body_combiner(body, chunk->scan);
  Shared shared = shared_declare(b, scan->dtype, grid->group_size);
  Variable carry = loop_variable(b, first_carry);

  Value done = loop_for(b, loop_int(0), grid_parameter(grid, PARAMETER_CHUNK), chunk->team.size);
  Value position = loop_add(b, loop_add(b, chunk->begin, done), chunk->team.member);
  Value counts = loop_less(b, position, chunk->end);
  Variable term = loop_variable(b, arithmetic_identity(combiner, scan->dtype));
  loop_if(b, counts);
  Point point = grid_at(grid, &chunk->row, body->fusion->inner, position);
  loop_set(b, term, body_value(body, &point, scan->operands[0]));
  loop_end(b);

  TeamScan scanned = team_scan(grid, &chunk->team, shared, combiner, loop_get(b, term));
  Value before = loop_get(b, carry);
  if (stores) {
    loop_if(b, counts);
    point = grid_at(grid, &chunk->row, body->fusion->inner, position);
    point.values[chunk->scan] =
        arithmetic_combine(b, combiner, scan->dtype, before, scanned.running);
    grid_store_positions(grid, &point, 1);
    loop_end(b);
  }
  loop_set(b, carry, arithmetic_combine(b, combiner, scan->dtype, before, scanned.total));
  loop_end(b);
  return loop_get(b, carry);
}

static void emit_scan(Body *body, const void *bytes) {
  const ScanVariant *variant = bytes;
  const Fusion *fusion = body->fusion;
  LoopBuilder *b = body->b;
  Grid grid = grid_begin(body, variant->is_small);
  Team team = team_join(&grid, variant->is_across, grid_parameter(&grid, PARAMETER_LOG2_TEAM));
  Point origin = body_origin(body);
  Value rows = grid_size(&grid, fusion_outer_axes(fusion)),
        length = grid_size(&grid, fusion->inner);
  Value span = grid_parameter(&grid, PARAMETER_CHUNK);

  TeamRow mine = team_for_rows(&grid, &team, loop_mul(b, rows, loop_div_up(b, length, span)));
  Point row = grid_at(&grid, &origin, fusion_outer_axes(fusion), loop_rem(b, mine.index, rows));
  Value begin = loop_mul(b, loop_div(b, mine.index, rows), span);
  Value end = loop_select(b, mine.is_real, loop_min(b, loop_add(b, begin, span), length), begin);
  Chunk chunk = {&grid, team, row, begin, end, fusion->stores[0].value};
  Value place = loop_convert(b, mine.index, TYPE_I64);

  Variable carry = loop_variable(
      b, arithmetic_identity(body_combiner(body, chunk.scan), fusion->exprs[chunk.scan].dtype));
  if (variant->stage == STAGE_CARRIED) {
    loop_if(b, loop_greater(b, begin, loop_int(0)));
    Value previous = loop_sub(b, place, loop_convert(b, rows, TYPE_I64));
    loop_set(b, carry, body_load(body, &origin, variant->carries, previous));
    loop_end(b);
  }
  Value total = scan_chunk(&chunk, loop_get(b, carry), variant->stage != STAGE_TOTALS);
  if (variant->stage == STAGE_TOTALS) {
    loop_if(b, loop_and(b, mine.is_real, loop_equal(b, team.member, loop_int(0))));
    body_store(body, &origin, variant->carries, place, total);
    loop_end(b);
  }
  loop_end(b);
}

static const Schedule scan_schedule = {"scan", emit_scan};

/* Scans the chunks' totals in place. */
static void scan_totals(Planner *planner, Expr scan, int32_t buffer, int64_t chunks, int64_t rows) {
  Fusion totals = {FUSION_SCAN, .rank = 2, .inner = 1, .extents = {chunks, rows}};
  Access access = fusion_dense_access(&totals, fusion_all_axes(&totals), buffer, scan.dtype);
  scan.operands[0] = fusion_add_load(planner->arena, &totals, &access);
  fusion_add_store(planner->arena, &totals, &access,
                   fusion_add_expr(planner->arena, &totals, scan));
  fusion_coalesce(&totals);
  gpu_schedule_scan(planner, &totals);
}

void gpu_schedule_scan(Planner *planner, Fusion *fusion) {
  TeamShape team = team_choose(planner->target, fusion, 1);
  int64_t rows = fusion_size(fusion, fusion_outer_axes(fusion));
  int64_t length = fusion_size(fusion, fusion->inner), team_size = 1 << team.log2_size;
  int64_t parts = divide_up(gpu_enough_tasks(planner->target), divide_up(rows, team.rows_per_task));
  int64_t steps = clamp_i64(divide_up(length, team_size * parts), SHORTEST_CHUNK, LONGEST_CHUNK);
  int64_t span = min_i64(steps * team_size, length), chunks = divide_up(length, span);
  int64_t tasks = divide_up(rows * chunks, team.rows_per_task);

  ScanVariant variant = {gpu_is_small(rows * length), team.is_across, STAGE_WHOLE};
  LaunchShape shape = {&scan_schedule,         &variant,       sizeof variant, team.literal_axes,
                       {team.log2_size, span}, PARAMETER_COUNT};
  if (chunks > 1) {
    Expr scan = fusion->exprs[fusion->stores[0].value];
    variant.carries = gpu_add_scratch(planner, fusion, scan.dtype, rows * chunks);
    variant.stage = STAGE_TOTALS;
    gpu_launch(planner, fusion, shape, tasks);
    scan_totals(planner, scan, fusion->accesses[variant.carries].buffer, chunks, rows);
    variant.stage = STAGE_CARRIED;
  }
  gpu_launch(planner, fusion, shape, tasks);
}
