/* Finds the pending results that stand in the way of a write. */
#include "executor/readers.h"

#include "graph/storage.h"

enum {
  /* Copying less takes about as long as the search. */
  LARGE_BYTES = 1 << 16,
  /* These bound the search. */
  MOST_RESULTS = 256,
  MOST_NODES_OF_RESULT = 128,
};

void readers_list_copied(const Flat *flat, CopiedInputs *copied) {
  for (int32_t index = 0; index < flat->count && copied->count < READERS_MOST_INPUTS; index++) {
    const Node *node = flat->nodes[index].node, *base = node->operands[0];
    if (prim_writes_into_base(node_prim(node)) && base->buffer && node_bytes(base) >= LARGE_BYTES &&
        flat->nodes[flat_index(flat, base)].is_wanted && node_owns_buffer(base))
      copied->nodes[copied->count++] = base;
  }
}

static bool reads_any(const Node *node, const CopiedInputs *copied, int *budget) {
  bool is_found = false;
  for (int i = 0; i < copied->count && !node_is_pending(node); i++)
    is_found |= node == copied->nodes[i];
  /* The last operand first: the base of a write leads to all the earlier writes. */
  for (int i = prim_table[node_prim(node)].operand_count - 1; i >= 0 && !is_found; i--) {
    Node *operand = --*budget > 0 ? node_operand(node, i) : NULL;
    is_found = operand && reads_any(operand, copied, budget);
    node_release(operand);
  }
  return is_found;
}

Node **readers_add(Thread *thread, const CopiedInputs *copied, Node *const *roots, size_t *count) {
  size_t pending_count;
  Node **pending = storage_collect_pending(thread, &pending_count);
  if (!pending) return NULL;
  Node **all = memory_resize(NULL, *count + MOST_RESULTS, sizeof *all);
  for (size_t i = 0; all && i < *count; i++)
    all[i] = roots[i] ? node_retain(roots[i]) : NULL;
  size_t first = pending_count > MOST_RESULTS ? pending_count - MOST_RESULTS : 0;
  for (size_t i = first; all && i < pending_count; i++) {
    int budget = MOST_NODES_OF_RESULT;
    if (!node_is_inflated(pending[i]) && reads_any(pending[i], copied, &budget))
      all[(*count)++] = node_retain(pending[i]);
  }
  node_release_array(pending, pending_count);
  return all;
}
