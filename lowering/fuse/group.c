/* Gathers statements into groups, each of which becomes one step.
 *
 * Statements are taken in order, and each tries the groups that make or read what it loads. A group
 * that nothing else depends on yet is pulled forward to the statement. Any other can only take the
 * statement in, if all that the statement needs is ready by then. Neither move can make a cycle. */
#include "lowering/fuse/fuser.h"

/* These keep the work for each statement bounded. */
enum { MOST_CANDIDATES = 8, MOST_GROUPS_WEIGHED = 256 };

struct Group {
  Step step;
  int32_t position; /* in Grouping.groups, or NONE if it is not there */
  bool is_closed;   /* nothing more may join it */
  bool is_pinned;   /* something after it depends on its place */
};

typedef struct Grouping {
  Fuser *fuser;
  Group **groups; /* one that was pulled away is still listed at its old position */
  int32_t count;
} Grouping;

static Group *new_group(Fuser *fuser, const Fusion *fusion) {
  Group group = {{*fusion}, .position = NONE};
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
    NodeState *source = fuser_loaded_by(fuser, fusion, i);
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
    const NodeState *source = fuser_loaded_by(fuser, fusion, i);
    if (source && source->producer && source->producer->position > position) return false;
  }
  return true;
}

typedef struct Candidates {
  Group *groups[MOST_CANDIDATES + 1]; /* the latest first */
  int count;
} Candidates;

/* Only an update follows another, and a step has one fill. */
static bool has_room(const Step *step, const Step *joiner) {
  if (!joiner->update_count) return !step->update_count;
  return step->update_count < STEP_MOST_UPDATES && !(step->fill && joiner->fill);
}

static void add_candidate(Candidates *candidates, Group *group, const Step *joiner) {
  if (!group || group->position == NONE || group->is_closed || !has_room(&group->step, joiner))
    return;
  for (int i = 0; i < candidates->count; i++)
    if (candidates->groups[i] == group) return;
  int at = candidates->count;
  for (; at > 0 && candidates->groups[at - 1]->position < group->position; at--)
    candidates->groups[at] = candidates->groups[at - 1];
  candidates->groups[at] = group;
  if (candidates->count < MOST_CANDIDATES) candidates->count++;
}

static bool much_is_stored_after(const Grouping *grouping, const Group *group) {
  if (grouping->count - group->position > MOST_GROUPS_WEIGHED) return true;
  int64_t bytes = 0;
  for (int32_t at = grouping->count - 1;
       at > 0 && at > group->position && bytes <= FUSER_SLACK_BYTES; at--)
    if (grouping->groups[at]->position == at)
      bytes += fuser_stored_bytes(grouping->fuser, &grouping->groups[at]->step.fusion);
  return bytes > FUSER_SLACK_BYTES;
}

/* The statement that looks for a group. */
typedef struct Joiner {
  int32_t root;
  int32_t base; /* of an update, whose memory it takes over; else NONE */
} Joiner;

/* Whether the base is made, and no longer read, by this position. Its maker and its readers are
 * pinned, and any other group is pulled past them. */
static bool base_is_free_at(const Fuser *fuser, Joiner joiner, int32_t position) {
  if (joiner.base == NONE) return true;
  const NodeState *state = &fuser->states[joiner.base];
  return (joiner.base == joiner.root || state->consumers == 1) &&
         (!state->producer || state->producer->position < position);
}

/* Across much other work, a group that frees memory may not be put off, so it is pinned. Nor may
 * one that takes memory be brought forward. A concatenation has room to spare, since its pieces
 * would otherwise be stored beside it. */
static bool may_meet(const Grouping *grouping, Group *earlier, const Group *later, Joiner joiner) {
  const Fuser *fuser = grouping->fuser;
  const Fusion *fusion = &later->step.fusion;
  if (fuser->is_large && much_is_stored_after(grouping, earlier)) {
    int64_t spare = FUSER_SLACK_BYTES + (joiner.base == NONE ? 0 : fuser_bytes(fuser, joiner.root));
    earlier->is_pinned |= fuser_growth(fuser, &earlier->step.fusion, joiner.root) < -spare;
    if (earlier->is_pinned && fuser_growth(fuser, fusion, joiner.root) > spare) return false;
  }
  return !earlier->is_pinned || (is_ready_at(fuser, fusion, earlier->position) &&
                                 base_is_free_at(fuser, joiner, earlier->position));
}

/* Returns the group that the statement ends up in. */
static Group *merge_with(const Grouping *grouping, Group *group, const Candidates *candidates,
                         Joiner joiner) {
  Fuser *fuser = grouping->fuser;
  for (int i = 0; i < candidates->count && group->position == NONE; i++) {
    Group *other = candidates->groups[i];
    if (other->position == NONE || !may_meet(grouping, other, group, joiner)) continue;
    if (!fusion_merge(fuser->arena, &other->step.fusion, &group->step.fusion)) continue;
    group = other;
    if (group->is_pinned) break;
    group->position = NONE;
    if (group->step.update_count) break;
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

/* The groups that make what a statement loads, or else those that load it too. */
static Candidates find_candidates(const Fuser *fuser, const Step *step, bool siblings) {
  Candidates candidates = {0};
  for (int i = 0; i < step->fusion.expr_count; i++) {
    const NodeState *source = fuser_loaded_by(fuser, &step->fusion, i);
    if (source)
      add_candidate(&candidates, siblings ? source->latest_reader : source->producer, step);
  }
  return candidates;
}

static void group_statement(Grouping *grouping, int32_t root) {
  Fuser *fuser = grouping->fuser;
  const Fusion *statement = fuser->states[root].statement;
  Group *group = new_group(fuser, statement);
  group->is_closed = fuser->graph->nodes[root].is_constant;
  for (int siblings = 0; siblings < 2 && !group->is_closed; siblings++) {
    Candidates candidates = find_candidates(fuser, &(Step){*statement}, siblings);
    group = merge_with(grouping, group, &candidates, (Joiner){root, NONE});
  }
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
    if (fuser_loaded_by(fuser, fusion, i) != &fuser->states[base]) continue;
    if (fusion->kind == FUSION_SCATTER || fusion->exprs[i].prim == PRIM_GATHER ||
        !access_equal(&fusion->accesses[fusion->exprs[i].access], &target))
      return false;
  }
  return true;
}

/* Writes node `from`, a fill or a stored value, all over the buffer of node `to`. */
static Fusion copy_of(const Fuser *fuser, int32_t from, int32_t to) {
  const GraphNode *node = &fuser->graph->nodes[from];
  Fusion copy = {FUSION_MAP, .rank = 1, .extents = {fuser->states[from].size}};
  Access access = fusion_dense_access(&copy, 1, from, node->dtype);
  Expr fill = {node->prim, node->dtype, .access = NONE, .node = from,
               .attribute = node->prim == PRIM_CONSTANT ? node->attribute : 0};
  int16_t value =
      (int16_t)(prim_is_fill(node->prim) ? fusion_add_expr(fuser->arena, &copy, fill)
                                         : fusion_add_load(fuser->arena, &copy, &access));
  access.buffer = to;
  fusion_add_store(fuser->arena, &copy, &access, value);
  fusion_coalesce(&copy);
  return copy;
}

/* Whether the update may be made by whatever makes its values. */
static bool may_join_producer(const Fuser *fuser, int32_t update, int32_t base) {
  const Fusion *fusion = fuser->states[update].statement;
  if (fusion->kind != FUSION_MAP || fusion->rank == 0 ||
      fusion->accesses[fusion->stores[0].access].strides[fusion->rank - 1] != 1)
    return false;
  for (int i = 0; i < fusion->expr_count; i++)
    if (fuser_loaded_by(fuser, fusion, i) == &fuser->states[base]) return false;
  return true;
}

static void add_update(Step *step, StepUpdate update, const Fusion *fill) {
  step->updates[step->update_count++] = fill ? step->updates[0] : update;
  if (!fill) return;
  step->updates[0] = update;
  step->fill = fill;
}

static void group_update(Grouping *grouping, int32_t update) {
  Fuser *fuser = grouping->fuser;
  int32_t base = fuser->graph->nodes[update].operands[0];
  Prim base_prim = fuser->graph->nodes[base].prim;
  const Fusion *fill = NULL;
  if (prim_is_fill(base_prim) || !can_update_in_place(fuser, update, base)) {
    Fusion copy = copy_of(fuser, base, update);
    if (!prim_is_fill(base_prim))
      place(grouping, new_group(fuser, &copy));
    else if (base_prim != PRIM_EMPTY)
      fill = arena_copy(fuser->arena, &copy, 1, sizeof copy);
    base = update;
  }
  depend_on(&fuser->states[base]);
  Step step = {*fuser->states[update].statement, {{update, base}}, 1, fill};
  Group *group = new_group(fuser, &step.fusion);
  /* So padding and concatenation take no launch: the producer stores where they want its result. */
  if (may_join_producer(fuser, update, base)) {
    Candidates producers = find_candidates(fuser, &step, false);
    group = merge_with(grouping, group, &producers, (Joiner){update, base});
  }
  drop_needless_stores(fuser, &group->step.fusion, update);
  add_update(&group->step, step.updates[0], fill);
  fuser->states[update].is_read_from_memory = true; /* so that a second update leaves its store */
  place(grouping, group);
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
