/* The life of a node. */
#include "graph/node.h"

#include "support/integers.h"
#include "support/shard.h"

#include <stdalign.h>

enum {
  SPARE_EXTENTS = 8, /* a view of rank 4: nodes with no more are all of one size, and are reused */
  INFLATED_SIZE = 1 << 16, /* less than this fits in a second-level cache */
  INFLATED_RATIO = 4,
  OPS_PER_SOURCE_ELEMENT =
      1024, /* a long chain of ops is not cheap, however little data it starts from */
};

Lock node_lock;

static Lock claim_lock;
static _Atomic int64_t first_frozen = INT64_MAX;
/* Every run reads it, so it shares no cache line with what runs write. */
static struct { alignas(SHARD_BYTES) atomic_int count; } claim_waiters;

void node_freeze(int64_t first_visit) {
  lock_acquire(&claim_lock);
  atomic_store_explicit(&first_frozen, first_visit, memory_order_relaxed);
  lock_release(&claim_lock);
}

void node_thaw(void) {
  atomic_store_explicit(&first_frozen, INT64_MAX, memory_order_release);
}

Node *node_operand(const Node *node, int index) {
  if (node->is_opaque) return NULL;
  lock_acquire(&claim_lock);
  bool is_open = node_visit(node) < atomic_load_explicit(&first_frozen, memory_order_acquire) &&
                 !atomic_load_explicit(&node->is_claimed, memory_order_acquire);
  Node *operand = is_open ? node->operands[index] : NULL;
  if (operand) node_retain(operand);
  lock_release(&claim_lock);
  return operand;
}

void node_announce_claims(void) {
  if (!claim_waiters.count) return;
  lock_acquire(&claim_lock);
  lock_wake_all(&claim_lock);
  lock_release(&claim_lock);
}

bool node_await_claim(const Node *node, int64_t deadline) {
  claim_waiters.count++;
  lock_acquire(&claim_lock);
  while (node_is_claimed(node) && lock_wait_until(&claim_lock, deadline)) {
  }
  lock_release(&claim_lock);
  claim_waiters.count--;
  return !node_is_claimed(node);
}

/* One for the process, as PyTorch records a backward pass on another thread than the forward. */
static alignas(64) _Atomic int64_t next_serial;

static size_t block_bytes(int extent_count) {
  return sizeof(Node) + (size_t)extent_count * sizeof(int64_t);
}

Node *node_create(Prim prim, lt_dtype dtype, const int64_t *shape, int rank, int stride_count,
                  lt_device *device) {
  Thread *thread = thread_get();
  if (!thread) return NULL;
  Node *node = rank + stride_count <= SPARE_EXTENTS
                   ? spares_take(&thread->spare_nodes, block_bytes(SPARE_EXTENTS))
                   : memory_allocate(block_bytes(rank + stride_count));
  if (!node) return NULL;
  /* Field by field: zeroing the whole would be a string instruction, which is slow to start. */
  atomic_init(&node->references, 1);
  atomic_init(&node->prim, prim);
  node->serial = atomic_fetch_add_explicit(&next_serial, 1, memory_order_relaxed);
  growth_count_node(&thread->growth);
  node_set_age(node, &thread->growth, 0);
  node->dtype = (uint8_t)dtype;
  node->rank = (uint8_t)rank;
  node->stride_count = (uint8_t)stride_count;
  node->device = device;
  node->op = thread->op;
  node->site = NULL;
  node->weight = 1;
  node->axes = 0;
  node->draw = node->verdict_index = node->tape_place = 0;
  node->source_size = node->offset = 0;
  atomic_init(&node->visit, 0);
  node->attribute = 0;
  node->operands[0] = node->operands[1] = node->operands[2] = NULL;
  node->buffer = NULL;
  node->verdict = NULL;
  node->was_computed = node->is_opaque = false;
  atomic_init(&node->is_claimed, false);
  thread->uses_float64 |= dtype == LT_FLOAT64 && prim != PRIM_INPUT;
  int64_t size = 1;
  for (int axis = 0; axis < rank; axis++)
    size *= node->extents[axis] = shape[axis];
  node->size = size;
  return node;
}

void node_weigh(Node *node) {
  Thread *thread = thread_current;
  Growth *growth = &thread->growth;
  int64_t source_size = 0;
  uint32_t weight = 1, age = 0;
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++) {
    const Node *operand = node->operands[i];
    thread->uses_float64 |= operand->dtype == LT_FLOAT64;
    if (node_prim(operand) == PRIM_INPUT) {
      weight += growth_weight_of_input(node_bytes(operand));
      source_size = max_i64(source_size, operand->size);
    } else {
      weight += operand->weight;
      source_size = max_i64(source_size, operand->source_size);
      Birth birth = atomic_load_explicit(&operand->birth, memory_order_relaxed);
      age = (uint32_t)max_i64(age, growth_age(growth, birth));
    }
  }

  bool is_cheap = prim_is_cheap(node_prim(node));
  node->source_size = is_cheap
                          ? min_i64(source_size + node->size / OPS_PER_SOURCE_ELEMENT, node->size)
                          : node->size;
  node->weight = growth_weigh(growth, weight, age);
  node_set_age(node, growth, age);
}

Node *node_from_buffer(Buffer *buffer, lt_dtype dtype, const int64_t *shape, int rank,
                       lt_device *device) {
  Node *node = node_create(PRIM_INPUT, dtype, shape, rank, 0, device);
  if (!node) {
    buffer_release(buffer);
    return NULL;
  }
  node->buffer = buffer;
  if (buffer) growth_count_input(&thread_current->growth, buffer->bytes);
  return node;
}

static inline void drop_operands(Node *node, Node **dead) {
  for (int i = 0; i < PRIM_MAX_OPERANDS && node->operands[i]; i++) {
    Node *operand = node->operands[i];
    node->operands[i] = NULL;
    if (!references_drop(&operand->references)) continue;
    operand->next = *dead;
    *dead = operand;
  }
}

/* With `garbage`, it leaves there the nodes whose freeing can call out of the graph. */
static void free_nodes(Node *dead, Node **garbage) {
  Thread *thread = thread_current;
  while (dead) {
    Node *node = dead;
    dead = node->next;
    bool is_watched = thread && node == thread->watched;
    if (garbage && (is_watched || node->verdict || (node->buffer && node->buffer->is_foreign))) {
      node->next = *garbage;
      *garbage = node;
      continue;
    }
    if (is_watched) thread->observer->on_watched_freed(thread);
    drop_operands(node, &dead);
    buffer_release(node->buffer);
    if (node->verdict) verdict_release(node->verdict);
    check_site_release(node->site);
    bool is_spare = thread && node->rank + node->stride_count <= SPARE_EXTENTS;
    spares_give(is_spare ? &thread->spare_nodes : NULL, node);
  }
}

void node_release_later(Node *node, Node **garbage) {
  if (!node || !references_drop(&node->references)) return;
  node->next = NULL;
  free_nodes(node, garbage);
}

void node_release(Node *node) {
  node_release_later(node, NULL);
}

void node_release_array(Node **nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    node_release(nodes[i]);
  memory_free(nodes);
}

void node_resolve(Node *node, Buffer *buffer, Verdict *verdict, int32_t verdict_index,
                  Node **garbage) {
  Node *dead = NULL;
  drop_operands(node, &dead);
  node->buffer = buffer;
  node->verdict = verdict;
  node->verdict_index = verdict_index;
  atomic_store_explicit(&node->prim, PRIM_INPUT, memory_order_release);
  free_nodes(dead, garbage);
}

void node_free_garbage(Node *garbage) {
  if (garbage) free_nodes(garbage, NULL);
}

bool node_is_inflated(const Node *node) {
  return node->size >= INFLATED_SIZE && node->source_size < node->size / INFLATED_RATIO;
}

Layout node_layout(const Node *node) {
  Layout layout = {.rank = node->stride_count, .offset = node->offset};
  for (int axis = 0; axis < layout.rank; axis++) {
    layout.shape[axis] = node->extents[axis];
    layout.strides[axis] = node->extents[node->rank + axis];
  }
  return layout;
}
