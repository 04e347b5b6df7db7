/* Forms teams, and combines their members' values: within a sub-group by exchanging them, and
 * beyond it in local memory. */
#include "lowering/gpu/team.h"

#include "support/integers.h"

/* A barrier costs as much as several loads from local memory, so the tree is wide. */
enum { LOG2_TREE_RADIX = 2 };

TeamShape team_choose(const Target *target, Fusion *fusion, int64_t positions) {
  int densest = gpu_densest_axis(fusion, fusion_all_axes(fusion));
  TeamShape shape = {.is_across = densest != NONE && !axis_in(fusion->inner, densest)};
  gpu_move_axis_last(fusion, densest);
  shape.literal_axes = gpu_last_axis(fusion_all_axes(fusion));

  int64_t rows = fusion_size(fusion, fusion_outer_axes(fusion));
  int64_t length = fusion_size(fusion, fusion->inner);
  int log2_group = gpu_log2_up(gpu_group_size(target));
  int64_t wanted = gpu_log2_up(divide_up(length, positions));
  if (shape.is_across) {
    wanted = min_i64(wanted, log2_group - gpu_log2_up(min_i64(rows, GPU_COALESCED_ITEMS)));
  } else {
    /* Enough neighbours to use the whole of each 32-byte sector that they read. */
    wanted = max_i64(wanted, gpu_log2_up(min_i64(length, GPU_COALESCED_ITEMS / 4)));
  }
  shape.log2_size = (int)clamp_i64(wanted, 0, log2_group);
  shape.rows_per_task = gpu_group_size(target) >> shape.log2_size;
  return shape;
}

Team team_join(const Grid *grid, bool is_across, Value log2_size) {
  LoopBuilder *b = grid->b;
  Value one = grid_index(grid, loop_int(1));
  Value log2_count = loop_sub(b, loop_int(gpu_log2_up(grid->group_size)), log2_size);
  Team team = {log2_size, loop_shift_left(b, one, log2_size), loop_shift_left(b, one, log2_count)};
  Value low = loop_and(b, grid->item, loop_sub(b, is_across ? team.count : team.size, one));
  Value high = loop_shift_right(b, grid->item, is_across ? log2_count : log2_size);
  team.number = is_across ? low : high;
  team.member = is_across ? high : low;
  team.spacing = is_across ? team.count : one;
  return team;
}

TeamRow team_for_rows(const Grid *grid, const Team *team, Value rows) {
  LoopBuilder *b = grid->b;
  Value task = grid_for_tasks(grid, loop_div_up(b, rows, team->count));
  Value index = loop_fma(b, task, team->count, team->number);
  return (TeamRow){loop_min(b, index, loop_sub(b, rows, loop_int(1))), loop_less(b, index, rows)};
}

static Value place_of(const Grid *grid, const Team *team, Value member) {
  return loop_fma(grid->b, loop_sub(grid->b, member, team->member), team->spacing, grid->item);
}

/* Folds the places of members from `narrow` up to `wide` into this member's. */
static void fold_places(const Grid *grid, const Team *team, Shared shared, Prim combiner,
                        Value narrow, Value wide) {
  LoopBuilder *b = grid->b;
  Value total = shared_load(b, shared, grid->item);
  for (int branch = 1; branch < 1 << LOG2_TREE_RADIX; branch++) {
    Value other = loop_fma(b, narrow, loop_int(branch), team->member);
    Value exists = loop_less(b, other, wide);
    Value term =
        shared_load(b, shared, place_of(grid, team, loop_select(b, exists, other, team->member)));
    total =
        loop_select(b, exists, arithmetic_combine(b, combiner, shared.dtype, total, term), total);
  }
  shared_store(b, shared, grid->item, total);
}

/* Combines the members that share a sub-group, and returns the team of those that stand for the
 * rest. Items that differ only within a sub-group then do the same work. */
static Team combine_in_subgroups(const Grid *grid, const Team *team, lt_dtype dtype, Prim combiner,
                                 Value *value) {
  LoopBuilder *b = grid->b;
  Value member_bits = loop_mul(b, loop_sub(b, team->size, loop_int(1)), team->spacing);
  Value halvings = grid_index(grid, loop_int(0));
  for (int bit = 1; bit < gpu_subgroup_size(grid->body->target); bit *= 2) {
    Value bit_if_in_team = loop_and(b, member_bits, loop_int(bit));
    if (loop_is_int(bit_if_in_team, 0)) continue;
    Value is_in_team = loop_not_equal(b, bit_if_in_team, loop_int(0));
    Value both = arithmetic_combine(b, combiner, dtype, *value, loop_exchange(b, *value, bit));
    *value = loop_select(b, is_in_team, both, *value);
    halvings = loop_add(b, halvings, grid_index(grid, is_in_team));
  }
  return (Team){.log2_size = loop_sub(b, team->log2_size, halvings),
                .size = loop_shift_right(b, team->size, halvings),
                .member = loop_shift_right(b, team->member, halvings),
                .spacing = loop_shift_left(b, team->spacing, halvings)};
}

static Value combine_in_tree(const Grid *grid, const Team *team, Shared shared, Prim combiner,
                             Value value) {
  LoopBuilder *b = grid->b;
  shared_store(b, shared, grid->item, value);
  loop_barrier(b);
  Value halvings = loop_for(b, loop_int(0), team->log2_size, loop_int(LOG2_TREE_RADIX));
  Value wide = loop_shift_right(b, team->size, halvings);
  Value narrow = loop_div_up(b, wide, loop_int(1 << LOG2_TREE_RADIX));
  loop_if(b, loop_less(b, team->member, narrow));
  fold_places(grid, team, shared, combiner, narrow, wide);
  loop_end(b);
  loop_barrier(b);
  loop_end(b);
  Value total = shared_load(b, shared, place_of(grid, team, loop_int(0)));
  loop_barrier(b);
  return total;
}

Value team_combine(const Grid *grid, const Team *team, Shared shared, Prim combiner, Value value) {
  LoopBuilder *b = grid->b;
  Team rest = combine_in_subgroups(grid, team, shared.dtype, combiner, &value);
  if (loop_is_int(rest.size, 1)) return value;
  Variable total = loop_variable(b, value);
  loop_if(b, loop_greater(b, rest.size, loop_int(1)));
  loop_set(b, total, combine_in_tree(grid, &rest, shared, combiner, value));
  loop_end(b);
  return loop_get(b, total);
}

/* Each round doubles how far back a member's value reaches. */
TeamScan team_scan(const Grid *grid, const Team *team, Shared shared, Prim combiner, Value value) {
  LoopBuilder *b = grid->b;
  Variable running = loop_variable(b, value),
           reach = loop_variable(b, grid_index(grid, loop_int(1)));
  loop_repeat(b);
  shared_store(b, shared, grid->item, loop_get(b, running));
  loop_barrier(b);
  Value distance = loop_get(b, reach);
  loop_break_if(b, loop_equal(b, distance, team->size));
  loop_if(b, loop_greater_equal(b, team->member, distance));
  Value before = shared_load(b, shared, place_of(grid, team, loop_sub(b, team->member, distance)));
  loop_set(b, running, arithmetic_combine(b, combiner, shared.dtype, before, loop_get(b, running)));
  loop_end(b);
  loop_barrier(b);
  loop_set(b, reach, loop_add(b, distance, distance));
  loop_end(b);
  Value total = shared_load(b, shared, place_of(grid, team, loop_sub(b, team->size, loop_int(1))));
  loop_barrier(b);
  return (TeamScan){loop_get(b, running), total};
}
