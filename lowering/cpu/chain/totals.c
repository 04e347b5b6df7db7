/* Stages that sum over a chain's rows, as the gradients of attention's keys and values do.
 *
 * The blocks of rows are dealt out to a few parts. One task takes those of a part in turn, and adds
 * each block's sums to the part's totals. */
#include "lowering/cpu/chain/chain.h"

#include "support/integers.h"

enum {
  /* The parts affect results, so their count ignores that of the threads. */
  FEWEST_TASKS = 4,
  PLENTY_OF_TASKS = 16,
  SMALL_TOTALS_BYTES = 1 << 20,
};

bool chain_stage_sums_rows(const Planner *planner, const Chain *chain, int number) {
  return axis_in(chain->stages[number].inner,
                 chain_stage_axis(planner, chain, number, chain->rank - 1));
}

static int64_t totals_bytes(const Fusion *stage) {
  return fusion_size(stage, fusion_outer_axes(stage)) *
         dtype_bytes(stage->exprs[contraction_of(stage)].dtype);
}

static int64_t count_parts(const Chain *chain, const Fusion *stage, int64_t blocks) {
  int64_t tasks = chain->rows / chain->extents[chain->rank - 1];
  int64_t cheap = min_i64(SMALL_TOTALS_BYTES / totals_bytes(stage), PLENTY_OF_TASKS / tasks);
  return min_i64(max_i64(cheap, divide_up(FEWEST_TASKS, tasks)), blocks);
}

/* `totals` moves from part to part along the stage's inner axis. */
static Fusion clearing_of(Arena *arena, const Fusion *stage, const Access *totals, int64_t parts) {
  Fusion fusion = *stage;
  fusion.extents[axes_last(stage->inner)] = parts;
  fusion.kind = FUSION_MAP;
  fusion.inner = fusion.expr_count = fusion.access_count = fusion.store_count = 0;
  Expr zero = {PRIM_CONSTANT, totals->dtype, .access = NONE, .node = NONE};
  fusion_add_store(arena, &fusion, totals, fusion_add_expr(arena, &fusion, zero));
  fusion_coalesce(&fusion);
  return fusion;
}

/* Adds up the parts, and runs the stage's epilogue. */
static Fusion ending_of(Arena *arena, const Fusion *stage, const Access *totals, int64_t parts) {
  Fusion fusion = fusion_compact(arena, stage);
  int16_t load = fusion_add_load(arena, &fusion, totals);
  Expr *sum = &fusion.exprs[contraction_of(&fusion)];
  *sum = parts == 1 ? fusion.exprs[load]
                    : (Expr){PRIM_REDUCE,          sum->dtype,     1,
                             .operands = {load},   .access = NONE, .node = sum->node,
                             .attribute = PRIM_ADD};
  fusion.kind = parts == 1 ? FUSION_MAP : FUSION_REDUCE;
  fusion.extents[axes_last(stage->inner)] = parts;
  fusion = fusion_compact(arena, &fusion);
  fusion_coalesce(&fusion);
  return fusion;
}

static Fusion adding_to(Arena *arena, const Fusion *stage, Access totals) {
  totals.strides[axes_last(stage->inner)] = 0;
  Fusion fusion = fusion_compact(arena, stage);
  Expr add = {PRIM_ADD,       totals.dtype, 2, .operands = {(int16_t)contraction_of(&fusion)},
              .access = NONE, .node = NONE};
  add.operands[1] = fusion_add_load(arena, &fusion, &totals);
  fusion.store_count = 0;
  fusion_add_store(arena, &fusion, &totals, fusion_add_expr(arena, &fusion, add));
  return fusion_compact(arena, &fusion);
}

ChainTotals chain_add_totals(Planner *planner, Chain *chain, int64_t block) {
  ChainTotals result = {.parts = divide_up(chain->extents[chain->rank - 1], block)};
  for (int number = 0; number < chain->count; number++)
    if (chain_stage_sums_rows(planner, chain, number))
      result.parts = count_parts(chain, &chain->stages[number], result.parts);

  for (int number = 0; number < chain->count; number++) {
    if (!chain_stage_sums_rows(planner, chain, number)) continue;
    Fusion *stage = &chain->stages[number];
    Access totals = stage->accesses[stage->stores[0].access];
    int sum = contraction_of(stage);
    if (result.parts > 1 || stage->store_count > 1 || stage->stores[0].value != sum) {
      int32_t buffer = planner_temporary(planner, result.parts * totals_bytes(stage));
      totals =
          fusion_dense_access(stage, fusion_outer_axes(stage), buffer, stage->exprs[sum].dtype);
      totals.strides[axes_last(stage->inner)] = fusion_size(stage, fusion_outer_axes(stage));
      result.endings[result.ending_count++] =
          ending_of(planner->arena, stage, &totals, result.parts);
    }
    result.clearings[result.clearing_count++] =
        clearing_of(planner->arena, stage, &totals, result.parts);
    *stage = adding_to(planner->arena, stage, totals);
  }
  return result;
}
