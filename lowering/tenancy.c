/* The largest values get their blocks first, and smaller ones fill the gaps that those leave. So a
 * small value that lives long never keeps a large one out of a block.
 *
 * Each size is swept from the end of the run to its start, since the owners' blocks are fixed
 * there. */
#include "lowering/tenancy.h"

#include "support/integers.h"

#include <math.h>
#include <stdlib.h>

enum {
  /* Sizes within about a fifth of each other count as equal, as do all up to a page. */
  CLASSES_PER_DOUBLING = 4,
  SMALLEST_CLASS_BYTES = 4096,
  /* Keeps the work for each value bounded. The next search goes on where this one stopped. */
  BLOCKS_TRIED = 512,
  NO_BLOCK = -1,
};

typedef struct Stay {
  Tenant *tenant;
  int size_class;
  struct Stay *earlier; /* the one before it in its block */
} Stay;

typedef struct Block {
  int64_t most_bytes;
  Stay *last;
  Stay *reached; /* the earliest that the sweep has passed, or NULL */
} Block;

typedef struct Blocks {
  Block *items;
  int32_t count, last_tried;
} Blocks;

static int size_class_of(int64_t bytes) {
  return (int)ceil(CLASSES_PER_DOUBLING * log2((double)max_i64(bytes, SMALLEST_CLASS_BYTES)));
}

static int compare_stays(const void *left, const void *right) {
  const Stay *a = left, *b = right;
  if (a->size_class != b->size_class) return b->size_class - a->size_class;
  if (a->tenant->last != b->tenant->last) return b->tenant->last - a->tenant->last;
  return a->tenant < b->tenant ? -1 : 1;
}

/* Moves back to `time`, and returns the link to the stay that ends before it. */
static Stay **rewind_to(Block *block, int32_t time) {
  Stay **link = block->reached ? &block->reached->earlier : &block->last;
  for (; *link && (*link)->tenant->last >= time; link = &(*link)->earlier)
    block->reached = *link;
  return link;
}

/* Takes the gap that begins last, and of those the one that ends first, so that a block is used
 * again while it is in cache. */
static int32_t choose_block(Blocks *blocks, const Tenant *tenant) {
  int32_t best = NO_BLOCK, best_begin = 0, best_end = 0;
  for (int64_t tries = min_i64(blocks->count, BLOCKS_TRIED); tries > 0; tries--) {
    if (++blocks->last_tried >= blocks->count) blocks->last_tried = 0;
    Block *block = &blocks->items[blocks->last_tried];
    const Stay *before = *rewind_to(block, tenant->last);
    int32_t begin = before ? before->tenant->last + 1 : 0;
    int32_t end = block->reached ? block->reached->tenant->first : INT32_MAX;
    if (begin > tenant->first || end <= tenant->last || tenant->bytes > block->most_bytes) continue;
    if (best != NO_BLOCK && (begin == best_begin ? end >= best_end : begin < best_begin)) continue;
    best = blocks->last_tried;
    best_begin = begin;
    best_end = end;
  }
  return best;
}

static void settle(Blocks *blocks, Stay *stay) {
  Tenant *tenant = stay->tenant;
  tenant->block = tenant->is_owner ? NO_BLOCK : choose_block(blocks, tenant);
  if (tenant->block == NO_BLOCK) {
    tenant->block = blocks->count++;
    blocks->items[tenant->block].most_bytes = tenant->is_owner ? tenant->bytes : INT64_MAX;
  }
  Stay **link = rewind_to(&blocks->items[tenant->block], tenant->last);
  stay->earlier = *link;
  *link = stay;
}

int32_t tenancy_assign(Arena *arena, Tenant *tenants, int32_t count) {
  if (count == 0) return 0;
  Stay *stays = arena_allocate(arena, count, sizeof *stays);
  for (int32_t i = 0; i < count; i++)
    stays[i] = (Stay){&tenants[i], size_class_of(tenants[i].bytes)};
  qsort(stays, (size_t)count, sizeof *stays, compare_stays);

  Blocks blocks = {arena_allocate(arena, count, sizeof *blocks.items)};
  for (Stay *stay = stays; stay < stays + count; stay++) {
    bool starts_sweep = stay > stays && stay->tenant->last > stay[-1].tenant->last;
    for (int32_t i = 0; starts_sweep && i < blocks.count; i++)
      blocks.items[i].reached = NULL;
    settle(&blocks, stay);
  }
  return blocks.count;
}
