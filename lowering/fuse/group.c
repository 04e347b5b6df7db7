/* Gathers statements into groups, each of which becomes one step.
 *
 * Statements are taken in order, and each tries the groups that make or read what it loads. A group
 * that nothing else depends on yet is pulled forward to the statement. Any other can only take the
 * statement in, if all that the statement needs is ready by then. Neither move can make a cycle. */
#include "lowering/fuse/fuser.h"

/* Keeps the work for each statement bounded. */
enum { MOST_CANDIDATES = 8 };

struct Group {
  Step step;
  int32_t position; /* in Grouping.groups, or NONE if it is not there */
  bool is_pinned;   /* something after it depends on its place */
};

typedef struct Grouping {
  Fuser *fuser;
  Group **groups; /* one that was pulled away is still listed at its old position */
  int32_t count;
} Grouping;

/* The state of the node that this expression loads, or NULL. */
static NodeState *loaded_by(const Fuser *fuser, const Fusion *fusion, int expr) {
  if (!expr_loads(&fusion->exprs[expr])) return NULL;
  return &fuser->states[fusion->accesses[fusion->exprs[expr].access].buffer];
}

static Group *new_group(Fuser *fuser, const Fusion *fusion, int32_t overwrites) {
  Group group = {{*fusion, overwrites}, .position = NONE};
  return arena_copy(fuser->arena, &group, 1, sizeof group);
}

static void depend_on(NodeState *state) {
  state->is_read_from_memory = true;
  if (state->producer) state->producer->is_pinned = true;
}

/* Puts the group last, unless it has a place, and notes what it makes and reads. */
static void place(Grouping *grouping, Group *group) {
  Fuser *fuser = grouping->fuser;
  const Fusion *fusion = &group->step.fusion;
  if (group->position == NONE)
    group->position = ARENA_PUSH(fuser->arena, grouping->groups, grouping->count, group);
  for (int i = 0; i < fusion->expr_count; i++) {
    NodeState *source = loaded_by(fuser, fusion, i);
    if (!source) continue;
    depend_on(source);
    source->latest_reader = group;
    group->is_pinned |= source->updater != NONE;
  }
  for (int i = 0; i < fusion->store_count; i++)
    fuser->states[fusion->accesses[fusion->stores[i].access].buffer].producer = group;
}

static bool is_ready_at(const Fuser *fuser, const Fusion *fusion, int32_t position) {
  for (int i = 0; i < fusion->expr_count; i++) {
    const NodeState *source = loaded_by(fuser, fusion, i);
    if (source && source->producer && source->producer->position > position) return false;
  }
  return true;
}

typedef struct Candidates {
  Group *groups[MOST_CANDIDATES + 1]; /* the latest first */
  int count;
} Candidates;

static void add_candidate(Candidates *candidates, Group *group) {
  if (!group || group->position == NONE || group->step.overwrites != NONE) return;
  for (int i = 0; i < candidates->count; i++)
    if (candidates->groups[i] == group) return;
  int at = candidates->count;
  for (; at > 0 && candidates->groups[at - 1]->position < group->position; at--)
    candidates->groups[at] = candidates->groups[at - 1];
  candidates->groups[at] = group;
  if (candidates->count < MOST_CANDIDATES) candidates->count++;
}

/* Returns the group that the statement ends up in. */
static Group *merge_with(Fuser *fuser, Group *group, const Candidates *candidates) {
  for (int i = 0; i < candidates->count && group->position == NONE; i++) {
    Group *other = candidates->groups[i];
    if (other->position == NONE) continue;
    if (other->is_pinned && !is_ready_at(fuser, &group->step.fusion, other->position)) continue;
    if (!fusion_merge(fuser->arena, &other->step.fusion, &group->step.fusion)) continue;
    group = other;
    if (group->is_pinned) break;
    group->position = NONE;
  }
  return group;
}

/* A value whose last reader has joined it, as all the others did, need never reach memory. */
static void drop_needless_stores(const Fuser *fuser, Fusion *fusion, int32_t reader) {
  int kept = 0;
  for (int i = 0; i < fusion->store_count; i++) {
    int32_t buffer = fusion->accesses[fusion->stores[i].access].buffer;
    const NodeState *state = &fuser->states[buffer];
    if (state->last_reader != reader || state->is_read_from_memory ||
        fuser->graph->nodes[buffer].is_output)
      fusion->stores[kept++] = fusion->stores[i];
  }
  fusion->store_count = kept;
}

static void group_statement(Grouping *grouping, int32_t root) {
  Fuser *fuser = grouping->fuser;
  const Fusion *statement = fuser->states[root].statement;
  Candidates producers = {0}, siblings = {0};
  for (int i = 0; i < statement->expr_count; i++) {
    const NodeState *source = loaded_by(fuser, statement, i);
    if (!source) continue;
    add_candidate(&producers, source->producer);
    add_candidate(&siblings, source->latest_reader);
  }
  Group *group = new_group(fuser, statement, NONE);
  group = merge_with(fuser, merge_with(fuser, group, &producers), &siblings);
  drop_needless_stores(fuser, &group->step.fusion, root);
  place(grouping, group);
}

static bool can_update_in_place(const Fuser *fuser, int32_t update, int32_t base) {
  if (!fuse_may_overwrite(&fuser->graph->nodes[base]) || fuser->states[base].last_reader != update)
    return false;
  const Fusion *fusion = fuser->states[update].statement;
  Access target = fusion->accesses[fusion->stores[0].access];
  target.buffer = base;
  for (int i = 0; i < fusion->expr_count; i++) {
    if (loaded_by(fuser, fusion, i) != &fuser->states[base]) continue;
    if (fusion->kind == FUSION_SCATTER || fusion->exprs[i].prim == PRIM_GATHER ||
        !access_equal(&fusion->accesses[fusion->exprs[i].access], &target))
      return false;
  }
  return true;
}

static void place_copy(Grouping *grouping, int32_t from, int32_t to) {
  Fuser *fuser = grouping->fuser;
  Fusion copy = {FUSION_MAP, .rank = 1, .extents = {fuser->states[from].size}};
  Access access = fusion_dense_access(&copy, 1, from, fuser->graph->nodes[from].dtype);
  int16_t value = fusion_add_load(fuser->arena, &copy, &access);
  access.buffer = to;
  fusion_add_store(fuser->arena, &copy, &access, value);
  fusion_coalesce(&copy);
  place(grouping, new_group(fuser, &copy, NONE));
}

static void group_update(Grouping *grouping, int32_t update) {
  Fuser *fuser = grouping->fuser;
  int32_t base = fuser->graph->nodes[update].operands[0];
  if (!can_update_in_place(fuser, update, base)) {
    if (fuser->graph->nodes[base].prim != PRIM_EMPTY) place_copy(grouping, base, update);
    base = update;
  }
  depend_on(&fuser->states[base]);
  place(grouping, new_group(fuser, fuser->states[update].statement, base));
}

void fuser_group_statements(Fuser *fuser) {
  Grouping grouping = {fuser};
  for (int32_t position = 0; position < fuser->graph->count; position++) {
    int32_t index = fuser->order[position];
    if (!fuser->states[index].statement) continue;
    if (prim_writes_into_base(fuser->graph->nodes[index].prim))
      group_update(&grouping, index);
    else
      group_statement(&grouping, index);
  }
  for (int32_t position = 0; position < grouping.count; position++) {
    if (grouping.groups[position]->position != position) continue;
    Step step = grouping.groups[position]->step;
    step.fusion = fusion_compact(fuser->arena, &step.fusion);
    fusion_coalesce(&step.fusion);
    ARENA_PUSH(fuser->arena, fuser->result.steps, fuser->result.step_count, step);
  }
}
