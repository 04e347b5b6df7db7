/* Pending nodes in a row. */
#include "executor/flat.h"

#include "support/error.h"
#include "support/settings.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

/* A key begins with this. */
typedef struct KeyHead {
  lt_device *device;
  int32_t allows_winograd, allows_bfloat16_dots;
} KeyHead;

/* Then it has for each node one of these, its shape, and any strides and offset. */
typedef struct KeyNode {
  uint8_t prim, dtype, rank, stride_count;
  uint16_t axes;
  bool is_output, is_donated;
  int32_t operands[PRIM_MAX_OPERANDS + 1]; /* one more, so that there is no padding */
  uint64_t attribute;
} KeyNode;

/* Only ever rises, so that no mark needs clearing. Guarded by node_lock. */
static int64_t next_visit = 1;

static int key_words(Prim prim, int rank, int stride_count) {
  return rank + (prim_table[prim].has_layout ? stride_count + 1 : 0);
}

static bool resize(void *array, size_t count, size_t size) {
  void *items;
  memcpy(&items, array, sizeof items);
  items = memory_resize(items, count, size);
  if (items) memcpy(array, &items, sizeof items);
  return items;
}

static lt_status grow(Flat *flat) {
  if (flat->capacity == FLAT_MAX_NODES)
    return error_set(LT_ERROR_LIMIT, "the graph is past the limit of %d nodes", FLAT_MAX_NODES);
  size_t capacity = flat->capacity ? 2 * (size_t)flat->capacity : FIRST_CAPACITY;
  if (!resize(&flat->nodes, capacity, sizeof *flat->nodes) ||
      !resize(&flat->scalars, capacity, sizeof *flat->scalars) ||
      !resize(&flat->ops, capacity, sizeof *flat->ops))
    return LT_ERROR_MEMORY;
  flat->capacity = (int32_t)capacity;
  return LT_OK;
}

static inline lt_status append(Flat *flat, Node *node) {
  if (flat->count == flat->capacity && grow(flat) != LT_OK) return error_status();
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    flat->nodes[flat_index(flat, node->operands[i])].uses++;
  atomic_store_explicit(&node->visit, next_visit++, memory_order_relaxed);
  flat->newest_serial = max_i64(flat->newest_serial, node->serial);
  flat->may_have_failures |= node->verdict || node->draw;
  flat->key_bytes +=
      sizeof(KeyNode) +
      sizeof(int64_t) * (size_t)key_words(node_prim(node), node->rank, node->stride_count);
  flat->eager_bytes += graph_eager_bytes(node_prim(node), node_bytes(node));
  flat->scalars[flat->count] = node->attribute;
  flat->ops[flat->count] = node->op;
  flat->nodes[flat->count++] = (FlatNode){node};
  return LT_OK;
}

static inline Node *unvisited_operand(const Flat *flat, const Node *node) {
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    if (node_visit(node->operands[i]) < flat->first_visit) return node->operands[i];
  return NULL;
}

static inline void prefetch_operands(const Node *node) {
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    memory_prefetch(node->operands[i], sizeof(Node));
}

static lt_status visit(Flat *flat, Node *root) {
  root->next = NULL;
  for (Node *top = root; top;) {
    Node *operand = unvisited_operand(flat, top);
    if (operand && node_is_claimed(operand)) {
      flat->claimed = operand;
      break;
    }
    if (operand) {
      prefetch_operands(operand);
      operand->next = top;
      top = operand;
    } else if (append(flat, top) == LT_OK) {
      top = top->next;
    } else {
      return error_status();
    }
  }
  return LT_OK;
}

static void start_over(Flat *flat) {
  flat->count = 0;
  flat->claimed = NULL;
  flat->first_visit = next_visit;
  flat->newest_serial = 0;
  flat->may_have_failures = false;
  flat->key_bytes = sizeof(KeyHead);
  flat->eager_bytes = 0;
}

static lt_status visit_roots(Flat *flat, Node *const *roots, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!roots[i] || roots[i]->device != flat->device) continue;
    if (node_is_claimed(roots[i]))
      flat->claimed = roots[i];
    else if (!node_is_pending(roots[i]))
      continue;
    else if (flat_index(flat, roots[i]) < 0 && visit(flat, roots[i]) != LT_OK)
      return error_status();
    if (flat->claimed) break;
    flat->nodes[flat_index(flat, roots[i])].is_output = true;
  }
  return LT_OK;
}

static int compare_serials(const void *a, const void *b) {
  return ((const RecordedNode *)a)->serial < ((const RecordedNode *)b)->serial ? -1 : 1;
}

RecordedNode *flat_list_program(const Flat *flat, size_t *count) {
  RecordedNode *program = memory_resize(NULL, (size_t)flat->count, sizeof *program);
  *count = 0;
  for (int32_t index = 0; program && index < flat->count; index++) {
    Node *node = flat->nodes[index].node;
    if (graph_eager_bytes(node_prim(node), 1))
      program[(*count)++] = (RecordedNode){node->serial, node, index};
  }
  if (program) qsort(program, *count, sizeof *program, compare_serials);
  return program;
}

/* Sources and views stay just before their first user. They may be left from any earlier step, and
 * their own order would make keys differ. */
static lt_status visit_in_program_order(Flat *flat) {
  size_t count;
  RecordedNode *program = flat_list_program(flat, &count);
  if (!program) return LT_ERROR_MEMORY;
  start_over(flat);
  lt_status status = LT_OK;
  for (size_t i = 0; i < count && status == LT_OK; i++)
    if (flat_index(flat, program[i].node) < 0) status = visit(flat, program[i].node);
  memory_free(program);
  return status;
}

lt_status flat_collect(Flat *flat, Node *const *roots, size_t count, lt_device *device) {
  flat->device = device;
  start_over(flat);
  if (visit_roots(flat, roots, count) != LT_OK) return error_status();
  if (flat->claimed) flat->count = 0;
  if (flat->claimed || flat->eager_bytes <= GRAPH_LARGE_BYTES) return LT_OK;
  if (visit_in_program_order(flat) != LT_OK) return error_status();
  return visit_roots(flat, roots, count);
}

lt_status flat_collect_when_free(Flat *flat, Node *const *roots, size_t count, lt_device *device) {
  lt_status status;
  while ((status = flat_collect(flat, roots, count, device)) == LT_OK && flat->claimed) {
    Node *claimed = node_retain(flat->claimed);
    lock_release(&node_lock);
    node_await_claim(claimed, INT64_MAX);
    node_release(claimed);
    lock_acquire(&node_lock);
  }
  return status;
}

/* It is costly to leave a node pending if that would repeat more than elementwise work, compute it
 * a third time, or keep alive an input that nothing else needs. */
static inline bool is_costly(const Flat *flat, const FlatNode *entry) {
  const Node *node = entry->node;
  if (node_prim(node) == PRIM_INPUT) return !entry->is_wanted;
  if (!prim_is_cheap(node_prim(node)) || node->was_computed) return true;
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++) {
    const FlatNode *operand = &flat->nodes[flat_index(flat, node->operands[i])];
    if (operand->is_costly && !operand->is_output) return true;
  }
  return false;
}

static inline bool is_worth_storing(const FlatNode *entry) {
  return entry->is_wanted && entry->is_costly && node_prim(entry->node) != PRIM_INPUT &&
         !node_is_inflated(entry->node);
}

void flat_choose(Flat *flat) {
  for (FlatNode *entry = flat->nodes; entry < flat->nodes + flat->count; entry++) {
    entry->is_wanted = references_count(&entry->node->references) > entry->uses;
    entry->is_costly = is_costly(flat, entry);
    entry->is_output |= is_worth_storing(entry);
  }
  for (int32_t index = flat->count - 1; index >= 0; index--) {
    FlatNode *entry = &flat->nodes[index];
    const Node *node = entry->node;
    entry->is_output |= is_worth_storing(entry);
    if (node->buffer) entry->is_donated = !entry->is_wanted && node_owns_buffer(node);
    if (entry->is_output || !entry->is_wanted) continue;
    for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
      flat->nodes[flat_index(flat, node->operands[i])].is_wanted = true;
  }
}

static inline char *write_node(const Flat *flat, const FlatNode *entry, char *at) {
  const Node *node = entry->node;
  Prim prim = node_prim(node);
  bool is_input = prim == PRIM_INPUT, has_layout = prim_table[prim].has_layout;
  KeyNode *key = (KeyNode *)at;
  *key = (KeyNode){.prim = prim,
                   .dtype = node->dtype,
                   .rank = node->rank,
                   .stride_count = has_layout ? node->stride_count : 0,
                   .axes = is_input ? 0 : node->axes,
                   .is_output = entry->is_output,
                   .is_donated = entry->is_donated,
                   .attribute = is_input || prim == PRIM_SCALAR ? 0 : node->attribute};
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++)
    key->operands[i] = flat_index(flat, node->operands[i]);
  int64_t *words = (int64_t *)(key + 1);
  for (int i = 0; i < key->rank + key->stride_count; i++)
    *words++ = node->extents[i];
  if (has_layout) *words++ = node->offset;
  return (char *)words;
}

lt_status flat_write_key(Flat *flat) {
  if (flat->key_bytes > flat->key_capacity) {
    if (!resize(&flat->key, 2, flat->key_bytes)) return LT_ERROR_MEMORY;
    flat->key_capacity = 2 * flat->key_bytes;
  }
  flat->allows_winograd = settings_number(SETTING_WINOGRAD);
  flat->allows_bfloat16_dots = settings_number(SETTING_BFLOAT16_DOTS);
  *(KeyHead *)flat->key =
      (KeyHead){flat->device, flat->allows_winograd, flat->allows_bfloat16_dots};
  char *at = flat->key + sizeof(KeyHead);
  for (int32_t index = 0; index < flat->count; index++)
    at = write_node(flat, &flat->nodes[index], at);
  return LT_OK;
}

void flat_read_key(const char *key, int32_t count, GraphNode *nodes) {
  const KeyNode *at = (const KeyNode *)(key + sizeof(KeyHead));
  for (GraphNode *node = nodes; node < nodes + count; node++) {
    const int64_t *words = (const int64_t *)(at + 1);
    *node = (GraphNode){.prim = at->prim,
                        .dtype = at->dtype,
                        .rank = at->rank,
                        .is_output = at->is_output,
                        .is_donated = at->is_donated,
                        .axes = at->axes,
                        .attribute = at->attribute,
                        .shape = words};
    memcpy(node->operands, at->operands, sizeof node->operands);
    if (prim_table[at->prim].has_layout) {
      node->strides = words + at->rank;
      node->offset = node->strides[at->stride_count];
    }
    at = (const KeyNode *)(words + key_words(at->prim, at->rank, at->stride_count));
  }
}

void flat_free(Flat *flat) {
  memory_free(flat->nodes);
  memory_free(flat->scalars);
  memory_free(flat->ops);
  memory_free(flat->key);
  *flat = (Flat){0};
}
