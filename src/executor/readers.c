/* Finds the pending results that a run had better take along. */
#include "executor/readers.h"

#include "graph/storage.h"

enum {
  /* Copying less takes about as long as the search. */
  LARGE_BYTES = 1 << 16,
  /* These bound the search. */
  MOST_RESULTS = 256,
  MOST_NODES_OF_RESULT = 128,
  MOST_DEPTH_TO_SWOLLEN = 6,
  /* How many times larger a swollen value is than its factors, and than a reader worth taking. */
  SWOLLEN_RATIO = 4,
};

static void list_copied(const Flat *flat, NodeList *copied) {
  for (int32_t index = 0; index < flat->count && copied->count < READERS_MOST_NODES; index++) {
    const Node *node = flat->nodes[index].node, *base = node->operands[0];
    if (prim_writes_into_base(node_prim(node)) && base->buffer && node_bytes(base) >= LARGE_BYTES &&
        flat->nodes[flat_index(flat, base)].is_wanted && node_owns_buffer(base))
      copied->nodes[copied->count++] = base;
  }
}

static bool is_swollen(const Flat *flat, const Node *node) {
  Prim prim = node_prim(node);
  bool has_swollen_operand = false;
  int64_t largest = 0;
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++) {
    const Node *operand = node->operands[i];
    has_swollen_operand |= flat->nodes[flat_index(flat, operand)].is_swollen;
    largest =
        max_i64(largest, (node_prim(operand) == PRIM_VIEW ? operand->operands[0] : operand)->size);
  }
  if (prim == PRIM_CONTRACT) return node->size / SWOLLEN_RATIO >= largest;
  return prim_is_cheap(prim) && has_swollen_operand;
}

static void list_swollen(Flat *flat, NodeList *swollen) {
  for (FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++) {
    entry->is_swollen =
        node_bytes(entry->node) >= GRAPH_LARGE_BYTES && is_swollen(flat, entry->node);
    if (entry->is_swollen && entry->is_output && swollen->count < READERS_MOST_NODES)
      swollen->nodes[swollen->count++] = entry->node;
  }
}

void readers_list_burdens(Flat *flat, Burdens *burdens) {
  list_copied(flat, &burdens->copied);
  if (flat->eager_bytes > GRAPH_LARGE_BYTES) list_swollen(flat, &burdens->swollen);
}

/* A value that a tensor holds is stored whoever else reads it. */
static void forget_held(NodeList *swollen, Node *const *held, size_t count) {
  for (size_t i = 0; i < count && swollen->count; i++)
    for (int k = swollen->count - 1; k >= 0; k--)
      if (swollen->nodes[k] == held[i]) swollen->nodes[k] = swollen->nodes[--swollen->count];
}

static bool reads_swollen(const Node *node, const NodeList *swollen, int64_t result_size,
                          int depth) {
  for (int i = 0; i < swollen->count; i++)
    if (node == swollen->nodes[i]) return node->size / SWOLLEN_RATIO >= result_size;
  bool is_found = false;
  for (int i = 0; i < prim_table[node_prim(node)].operand_count && depth && !is_found; i++) {
    Node *operand = node_operand(node, i);
    is_found = operand && reads_swollen(operand, swollen, result_size, depth - 1);
    node_release(operand);
  }
  return is_found;
}

static bool reads_copied(const Node *node, const NodeList *copied, int *budget) {
  bool is_found = false;
  for (int i = 0; i < copied->count && !node_is_pending(node); i++)
    is_found |= node == copied->nodes[i];
  /* The last operand first: the base of a write leads to all the earlier writes. */
  for (int i = prim_table[node_prim(node)].operand_count - 1; i >= 0 && !is_found; i--) {
    Node *operand = --*budget > 0 ? node_operand(node, i) : NULL;
    is_found = operand && reads_copied(operand, copied, budget);
    node_release(operand);
  }
  return is_found;
}

static size_t first_searched(size_t pending_count) {
  return pending_count > MOST_RESULTS ? pending_count - MOST_RESULTS : 0;
}

static bool add_readers_of_copied(Thread *thread, const NodeList *copied, Node **all,
                                  size_t *count) {
  size_t pending_count;
  Node **pending = storage_collect_pending(thread, &pending_count);
  if (!pending) return false;
  for (size_t i = first_searched(pending_count); i < pending_count; i++) {
    int budget = MOST_NODES_OF_RESULT;
    if (!node_is_inflated(pending[i]) && reads_copied(pending[i], copied, &budget))
      all[(*count)++] = node_retain(pending[i]);
  }
  node_release_array(pending, pending_count);
  return true;
}

/* Among those of all threads, as PyTorch records gradients on a thread of its own. */
static bool add_readers_of_swollen(NodeList *swollen, Node **all, size_t *count) {
  size_t pending_count;
  Node **pending = storage_collect_pending(NULL, &pending_count);
  if (!pending) return false;
  forget_held(swollen, pending, pending_count);
  for (size_t i = first_searched(pending_count); i < pending_count && swollen->count; i++)
    if (reads_swollen(pending[i], swollen, pending[i]->size, MOST_DEPTH_TO_SWOLLEN))
      all[(*count)++] = node_retain(pending[i]);
  node_release_array(pending, pending_count);
  return true;
}

Node **readers_add(Thread *thread, Burdens *burdens, Node *const *roots, size_t *count) {
  Node **all = memory_resize(NULL, *count + 2 * (size_t)MOST_RESULTS, sizeof *all);
  if (!all) return NULL;
  for (size_t i = 0; i < *count; i++)
    all[i] = roots[i] ? node_retain(roots[i]) : NULL;
  if ((!burdens->copied.count || add_readers_of_copied(thread, &burdens->copied, all, count)) &&
      (!burdens->swollen.count || add_readers_of_swollen(&burdens->swollen, all, count)))
    return all;
  node_release_array(all, *count);
  return NULL;
}
