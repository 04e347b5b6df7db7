/* The largest values get their blocks first, and smaller ones fill the gaps that those leave. So a
 * small value that lives long never keeps a large one out of a block.
 *
 * Each size is swept from the end of the run to its start, since the owners' blocks are fixed
 * there. A value that finds no free block may lodge behind a smaller tenant of a large one. */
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
  LEAST_SPARE_BYTES = 256 << 10,
  LODGING_ALIGNMENT = 64,
};

typedef struct Stay {
  Tenant *tenant;
  int size_class;
  struct Stay *earlier; /* the one before it in its block */
} Stay;

typedef struct Block {
  int32_t number;
  int64_t offset, bytes;
  const Tenant *host; /* if it is what that leaves of a block, for as long as that lives */
  bool may_grow;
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

static bool suits(const Block *block, const Tenant *tenant) {
  const Tenant *host = block->host;
  return (block->may_grow || tenant->bytes <= block->bytes) &&
         (!host ||
          (!tenant->is_at_start && host->first <= tenant->first && tenant->last <= host->last));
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
    if (begin > tenant->first || end <= tenant->last || !suits(block, tenant)) continue;
    if (best != NO_BLOCK && (begin == best_begin ? end >= best_end : begin < best_begin)) continue;
    best = blocks->last_tried;
    best_begin = begin;
    best_end = end;
  }
  return best;
}

static Block *find_block(Blocks *blocks, Blocks *spares, const Tenant *tenant) {
  int32_t found = tenant->is_owner ? NO_BLOCK : choose_block(blocks, tenant);
  if (found != NO_BLOCK) return &blocks->items[found];
  found = tenant->is_owner ? NO_BLOCK : choose_block(spares, tenant);
  if (found != NO_BLOCK) return &spares->items[found];
  Block *block = &blocks->items[blocks->count];
  *block = (Block){blocks->count++, .may_grow = !tenant->is_owner};
  return block;
}

static void settle(Blocks *blocks, Blocks *spares, Stay *stay) {
  Tenant *tenant = stay->tenant;
  Block *block = find_block(blocks, spares, tenant);
  tenant->block = block->number;
  tenant->offset = block->offset;
  block->bytes = max_i64(block->bytes, tenant->bytes);
  Stay **link = rewind_to(block, tenant->last);
  stay->earlier = *link;
  *link = stay;
  int64_t taken = round_up(tenant->bytes, LODGING_ALIGNMENT);
  if (block->bytes - taken >= LEAST_SPARE_BYTES)
    spares->items[spares->count++] =
        (Block){block->number, block->offset + taken, block->bytes - taken, tenant};
}

static void begin_sweep(Blocks *blocks) {
  for (int32_t i = 0; i < blocks->count; i++)
    blocks->items[i].reached = NULL;
}

int32_t tenancy_assign(Arena *arena, Tenant *tenants, int32_t count) {
  if (count == 0) return 0;
  Stay *stays = arena_allocate(arena, count, sizeof *stays);
  for (int32_t i = 0; i < count; i++)
    stays[i] = (Stay){&tenants[i], size_class_of(tenants[i].bytes)};
  qsort(stays, (size_t)count, sizeof *stays, compare_stays);

  Blocks blocks = {arena_allocate(arena, count, sizeof *blocks.items)};
  Blocks spares = {arena_allocate(arena, count, sizeof *spares.items)};
  for (Stay *stay = stays; stay < stays + count; stay++) {
    if (stay > stays && stay->tenant->last > stay[-1].tenant->last) {
      begin_sweep(&blocks);
      begin_sweep(&spares);
    }
    settle(&blocks, &spares, stay);
  }
  return blocks.count;
}
