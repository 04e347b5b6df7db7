/* Concatenations that begin with the same pieces share one buffer, as those of a DenseNet do.
 *
 * A concatenation is a chain of updates that fills an empty node along one axis. Where each of
 * several extends the one before, the pieces are written once, to a buffer as long as the longest,
 * and each becomes a view of that. The chains that they had are left for dead. */
#include "lowering/rewrite/placing.h"
#include "lowering/rewrite/rewrite.h"

#include <string.h>

/* The pieces that some chains begin with. */
typedef struct Prefix {
  struct Prefix *first, *previous, *next; /* only the first way to go on is followed */
  int32_t update;                         /* the first node to write the last of them */
  int axis;
  int64_t start, end; /* of that piece */
  int32_t shared;     /* the new node that has them all */
  /* In the first prefix: of the concatenations that can share. */
  int64_t longest, shortest;
} Prefix;

typedef struct Sharing {
  Placing placing;
  Prefix **prefixes; /* for each node, what it holds, or NULL */
  Prefix **firsts;   /* by the node that the first piece is, or is a view of */
  int32_t *last_reads;
} Sharing;

static const GraphNode *old_node(const Sharing *pass, int32_t index) {
  return &pass->placing.old->nodes[index];
}

static bool same_axes(const int64_t *a, const int64_t *b, int rank) {
  return !memcmp(a, b, rank * sizeof *a);
}

static bool same_piece(const GraphNode *a, const GraphNode *b) {
  return a == b ||
         (a->prim == PRIM_VIEW && b->prim == PRIM_VIEW && a->rank == b->rank &&
          a->operands[0] == b->operands[0] && a->offset == b->offset &&
          same_axes(a->shape, b->shape, a->rank) && same_axes(a->strides, b->strides, a->rank));
}

/* The one axis that an update does not cover, if it writes the slab from `start` on. Else -1. */
static int slab_axis(const GraphNode *update, const GraphNode *piece, int64_t start) {
  if (piece->rank != update->rank) return -1;
  Layout dense = layout_dense(update->shape, update->rank);
  int partial = -1;
  for (int axis = 0; axis < update->rank; axis++) {
    if (piece->shape[axis] > 1 && update->strides[axis] != dense.strides[axis]) return -1;
    if (piece->shape[axis] == update->shape[axis]) continue;
    if (partial >= 0 || start + piece->shape[axis] > update->shape[axis]) return -1;
    partial = axis;
  }
  return partial >= 0 && update->offset == start * dense.strides[partial] ? partial : -1;
}

/* What a node holds, if that is all of it. */
static Prefix *whole_of(const Sharing *pass, int32_t index) {
  Prefix *prefix = pass->prefixes[index];
  return prefix && prefix->end == old_node(pass, index)->shape[prefix->axis] ? prefix : NULL;
}

static Prefix *find_prefix(Sharing *pass, int32_t index) {
  const GraphNode *update = old_node(pass, index), *base = old_node(pass, update->operands[0]);
  const GraphNode *piece = old_node(pass, update->operands[1]);
  Prefix *previous = pass->prefixes[update->operands[0]];
  if ((!previous && base->prim != PRIM_EMPTY) || base->rank != update->rank ||
      !same_axes(base->shape, update->shape, update->rank))
    return NULL;
  int64_t start = previous ? previous->end : 0;
  int axis = slab_axis(update, piece, start);
  if (axis < 0 || (previous && axis != previous->axis)) return NULL;
  Prefix *nested = previous ? NULL : whole_of(pass, update->operands[1]);
  if (nested && nested->axis == axis) return nested;

  int32_t source = piece->prim == PRIM_VIEW ? piece->operands[0] : update->operands[1];
  Prefix **known = previous ? &previous->next : &pass->firsts[source];
  if (!*known) {
    Prefix prefix = {.previous = previous,
                     .update = index,
                     .axis = axis,
                     .start = start,
                     .end = start + piece->shape[axis],
                     .shortest = INT64_MAX};
    *known = arena_copy(pass->placing.arena, &prefix, 1, sizeof prefix);
    (*known)->first = previous ? previous->first : *known;
  }
  const GraphNode *expected = old_node(pass, old_node(pass, (*known)->update)->operands[1]);
  return (*known)->axis == axis && same_piece(expected, piece) ? *known : NULL;
}

/* Reads through a view count, but not that by a longer concatenation. */
static void find_last_reads(Sharing *pass) {
  for (int32_t index = pass->placing.old->count - 1; index >= 0; index--) {
    const GraphNode *node = old_node(pass, index);
    int32_t read = node->prim == PRIM_VIEW && !node->is_output ? pass->last_reads[index] : index;
    for (int i = 0; i < prim_table[node->prim].operand_count; i++) {
      int32_t operand = node->operands[i];
      bool extends = pass->prefixes[index] && pass->prefixes[index] == pass->prefixes[operand];
      if (!extends && pass->last_reads[operand] < read) pass->last_reads[operand] = read;
    }
  }
}

/* One that is still read after the next piece is written would force a copy of the whole buffer. */
static bool can_share(const Sharing *pass, int32_t index) {
  const Prefix *prefix = whole_of(pass, index);
  return prefix && !old_node(pass, index)->is_output &&
         (!prefix->next || pass->last_reads[index] < prefix->next->update);
}

static bool is_shared(const Prefix *prefix) {
  const Prefix *first = prefix->first;
  return first->shortest < first->longest && prefix->end <= first->longest;
}

static bool find_sharers(Sharing *pass) {
  bool has_any = false;
  for (int32_t index = 0; index < pass->placing.old->count; index++) {
    if (!can_share(pass, index)) continue;
    const Prefix *prefix = pass->prefixes[index];
    if (prefix->first->longest < prefix->end) prefix->first->longest = prefix->end;
    if (prefix->first->shortest > prefix->end) prefix->first->shortest = prefix->end;
    has_any |= is_shared(prefix);
  }
  return has_any;
}

/* The part of the shared buffer from `start` to `end`. `node` has its other extents. */
static Layout slab_of(const Prefix *prefix, const GraphNode *node, int64_t start, int64_t end) {
  Layout slab = layout_dense(node->shape, node->rank);
  slab.shape[prefix->axis] = prefix->first->longest;
  slab = layout_dense(slab.shape, slab.rank);
  slab.shape[prefix->axis] = end - start;
  slab.offset = start * slab.strides[prefix->axis];
  return slab;
}

/* `update` has its new operands already. */
static void write_shared(Placing *placing, Prefix *prefix, GraphNode update) {
  Layout whole = slab_of(prefix, &update, 0, prefix->first->longest);
  Layout written = slab_of(prefix, &update, prefix->start, prefix->end);
  GraphNode empty = {.prim = PRIM_EMPTY, .dtype = update.dtype};
  update.operands[0] =
      prefix->previous ? prefix->previous->shared : placing_add(placing, empty, &whole);
  update.shape = placing->nodes[update.operands[0]].shape;
  prefix->shared = placing_add(placing, update, &written);
}

static int32_t move_node(Sharing *pass, int32_t index) {
  Placing *placing = &pass->placing;
  GraphNode node = *old_node(pass, index);
  placing->origin = node.origin;
  for (int i = 0; i < prim_table[node.prim].operand_count; i++)
    node.operands[i] = placing->places[node.operands[i]].node;
  Prefix *prefix = pass->prefixes[index];
  if (prefix && is_shared(prefix)) {
    if (prefix->update == index) write_shared(placing, prefix, node);
    Layout shown = slab_of(prefix, &node, 0, prefix->end);
    if (can_share(pass, index)) return placing_view(placing, prefix->shared, &shown);
  }
  return ARENA_PUSH(placing->arena, placing->nodes, placing->count, node);
}

Graph rewrite_concatenations(Arena *arena, const Graph *graph) {
  Sharing pass = {{arena, graph},
                  arena_allocate(arena, graph->count, sizeof(Prefix *)),
                  arena_allocate(arena, graph->count, sizeof(Prefix *))};
  bool has_prefixes = false;
  for (int32_t index = 0; index < graph->count; index++)
    if (graph->nodes[index].prim == PRIM_UPDATE)
      has_prefixes |= (pass.prefixes[index] = find_prefix(&pass, index)) != NULL;
  if (!has_prefixes) return *graph;
  pass.last_reads = arena_allocate(arena, graph->count, sizeof *pass.last_reads);
  find_last_reads(&pass);
  if (!find_sharers(&pass)) return *graph;

  pass.placing.places = arena_allocate(arena, graph->count, sizeof(Place));
  for (int32_t index = 0; index < graph->count; index++)
    placing_set(&pass.placing, index, move_node(&pass, index), NULL);
  return (Graph){pass.placing.nodes, pass.placing.count};
}
