/* The values of the lazy graph.
 *
 * A node's value never changes. Once its computation is started it turns into a PRIM_INPUT that
 * holds a buffer, and lets go of its operands. */
#pragma once

#include "graph/thread.h"
#include "graph/verdict.h"
#include "ir/dtype.h"
#include "ir/layout.h"
#include "ir/prim.h"
#include "support/lock.h"

typedef struct Node {
  References references;
  _Atomic uint8_t prim; /* a Prim */
  uint8_t dtype, rank, stride_count;
  uint16_t axes;
  bool is_opaque;     /* see build_boundary */
  int32_t tape_place; /* see tape_find. Both are set before another thread can see the node */
  int32_t draw;       /* for the nth random key of a capture, n; else 0 */
  uint32_t weight;    /* this and the next: see growth.h */
  _Atomic Birth birth;
  int64_t serial;      /* its place in the program, across all threads */
  int64_t size;        /* with 0 elements it is never computed, and never an operand */
  int64_t source_size; /* see node_is_inflated */
  int64_t offset;
  uint64_t attribute;
  lt_device *device;
  const char *op;  /* that recorded it */
  CheckSite *site; /* of a PRIM_CHECK_INDEX */

  /* These change only under node_lock or by the run that has claimed the node, and not after it
   * has become an input. */
  struct Node *operands[PRIM_MAX_OPERANDS];
  Buffer *buffer;   /* NULL if the value was lost, or is a capture's stand-in */
  Verdict *verdict; /* NULL for a value that is known to be good */
  int32_t verdict_index;

  /* The executor's, under node_lock. */
  bool was_computed; /* by some run that did not store it */
  atomic_bool is_claimed;
  _Atomic int64_t visit;
  struct Node *next; /* makes stacks, so that nothing recurses */

  int64_t extents[]; /* the shape, and then the strides */
} Node;

/* Held to walk the graph, and to claim nodes. Recording never takes it, nor does running. */
extern Lock node_lock;

/* A run stores, or overwrites, a node according to whether anything outside its graph refers to it.
 * So nothing may reach its nodes from outside between that decision and their becoming inputs.
 *
 * While it decides, under node_lock, the run freezes all the nodes that it has visited. Then it
 * claims those that it will store, retains the others that are wanted outside, and drops the lock.
 * The rest can be reached only through claimed nodes. A run of another thread that meets a claimed
 * node waits for it. A recording thread, which may look through a node to fold a view or to read
 * back an update, asks node_operand. That refuses a frozen or claimed node, and the thread then
 * records without the shortcut.
 *
 * This freezes the nodes with a `visit` of at least `first_visit`. */
void node_freeze(int64_t first_visit);
void node_thaw(void);

/* A claim ends when the node becomes an input, or is given up. */
static inline void node_set_claimed(Node *node, bool is_claimed) {
  atomic_store_explicit(&node->is_claimed, is_claimed, memory_order_release);
}

/* Tells those who wait that some claims have ended. A full barrier must come between. */
void node_announce_claims(void);

/* Waits until the node's claim ends, or returns false at `deadline` (by clock_now). Hold no lock.
 */
bool node_await_claim(const Node *node, int64_t deadline);

/* A new reference to an operand, or NULL if the node is opaque, computed or about to be. */
Node *node_operand(const Node *node, int index);

/* With no operands, attribute or buffer yet, and room for strides. The shape has been checked. */
Node *node_create(Prim prim, lt_dtype dtype, const int64_t *shape, int rank, int stride_count,
                  lt_device *device);

/* Takes over the references in node->operands, and accounts for the growth of the graph. */
void node_weigh(Node *node);

/* An input. It takes over the reference to `buffer`, which may be NULL, even on failure. */
Node *node_from_buffer(Buffer *buffer, lt_dtype dtype, const int64_t *shape, int rank,
                       lt_device *device);

static inline Node *node_retain(Node *node) {
  references_add(&node->references);
  return node;
}

/* NULL is fine. Hold no lock. */
void node_release(Node *node);

/* Releases each, and frees the array. */
void node_release_array(Node **nodes, size_t count);

/* Turns a pending node into an input, under node_lock or a claim. It takes over the references to
 * the buffer and the verdict. Nodes whose freeing may call the host go on `*garbage`. */
void node_resolve(Node *node, Buffer *buffer, Verdict *verdict, int32_t verdict_index,
                  Node **garbage);

/* As node_release, with garbage as above. */
void node_release_later(Node *node, Node **garbage);
void node_free_garbage(Node *garbage);

static inline void node_set_age(Node *node, const Growth *growth, uint32_t age) {
  atomic_store_explicit(&node->birth, growth_birth(growth, age), memory_order_relaxed);
}

static inline Prim node_prim(const Node *node) {
  return atomic_load_explicit(&node->prim, memory_order_acquire);
}

static inline bool node_is_claimed(const Node *node) {
  return atomic_load_explicit(&node->is_claimed, memory_order_acquire) &&
         node_prim(node) != PRIM_INPUT;
}

static inline int64_t node_visit(const Node *node) {
  return atomic_load_explicit(&node->visit, memory_order_relaxed);
}

static inline bool node_is_pending(const Node *node) {
  return node_prim(node) != PRIM_INPUT && node->size != 0;
}

static inline int64_t node_bytes(const Node *node) {
  return node->size * dtype_bytes(node->dtype);
}

/* Whether an input's buffer can be seen through this node alone. */
static inline bool node_owns_buffer(const Node *node) {
  return !node->buffer->is_foreign && !buffer_is_shared(node->buffer);
}

/* Whether it is large, and a cheap function of far less data, as a broadcast is. Such a node is
 * rematerialised: its users compute it again, and it is stored only when it is asked for.
 *
 * `source_size` estimates that data, in elements. A cheap primitive takes it from its largest
 * operand, and adds a little for its own work. For any other it is the node's own size. */
bool node_is_inflated(const Node *node);

/* The layout of a view or an iota. */
Layout node_layout(const Node *node);
