/* Decides whether a chain pays, how many rows each task takes, and where its links lie. */
#include "lowering/cpu/chain/chain.h"

#include "lowering/cpu/contract/factor.h"
#include "lowering/cpu/nest.h"
#include "support/integers.h"

enum {
  /* Each task packs the factors that its rows share, which costs as much as some ten rows do. */
  FEWEST_SHARING_ROWS = 32,
  PREFERRED_SHARING_ROWS = 128,
  /* A multiple of the height of every register tile but one, and of every vector's lanes. */
  BLOCK_MULTIPLE = 16,
  ENOUGH_TASKS = 8,
  /* This many multiply-adds take some tens of microseconds: too little to miss more threads. */
  SMALL_WORK = 1 << 21,
  /* A product this narrow moves less memory for its factors than a block of rows does. */
  NARROW_PRODUCT = 256,
  /* A link that is longer than this many widths of its products is far larger than their factors.
   */
  LONG_LINK_WIDTHS = 4,
  /* A narrower product takes little longer to make an element than memory does to hold it. */
  MEMORY_BOUND_WIDTH = 64,
  /* In second-level caches. A huge link is worth some time, for the memory that it would take. */
  LARGE_LINK_CACHES = 16,
  HUGE_LINK_CACHES = 256,
};

/* Rows start on cache lines, an odd number apart, so that they do not compete for the same sets. */
static int64_t padded_row_bytes(int64_t bytes) {
  return bytes < LINE_BYTES ? bytes : (divide_up(bytes, LINE_BYTES) | 1) * LINE_BYTES;
}

int8_t chain_find_in_scratch(const ChainLayout *layout, int32_t buffer) {
  for (int i = 0; i < layout->scratch_count; i++)
    if (layout->scratch[i].buffer == buffer) return (int8_t)i;
  return NONE;
}

/* Until the block is known, a start counts the bytes of one row of each earlier link. */
static int64_t add_to_scratch(const Planner *planner, const Chain *chain, const Access *link,
                              ChainLayout *layout, int64_t used) {
  int64_t bytes = chain_row_length(planner, chain, link) * dtype_bytes(link->dtype);
  struct ChainScratch entry = {link->buffer, planner->buffers[link->buffer].owner,
                               padded_row_bytes(bytes), used};
  for (int i = 0; i < layout->scratch_count; i++)
    if (layout->scratch[i].owner == entry.owner) entry.start = layout->scratch[i].start;
  layout->scratch[layout->scratch_count++] = entry;
  return entry.start == used ? used + round_up(entry.row_bytes, LINE_BYTES) : used;
}

/* Returns the bytes of scratch for each row. */
static int64_t choose_scratch(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                              ChainLayout *layout) {
  int64_t used = 0;
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    for (int i = 0; i < stage->store_count; i++) {
      const Access *link = &stage->accesses[stage->stores[i].access];
      if (chain_keeps_to_itself(planner, chain, last_steps, link->buffer) &&
          layout->scratch_count < (int)COUNT_OF(layout->scratch))
        used = add_to_scratch(planner, chain, link, layout, used);
    }
  return used;
}

/* The multiply-adds for each element of the chain's longest link, in its widest product. */
static int64_t product_width(const Chain *chain, int64_t length) {
  int64_t width = 0;
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    if (stage->kind == FUSION_CONTRACT)
      width = max_i64(width, fusion_size(stage, fusion_all_axes(stage)) / chain->rows / length);
  return width;
}

/* Whether the first product has a factor that stands still along the chain's axes from `first` on.
 */
static bool rows_share_a_factor(const Planner *planner, const Chain *chain, int first) {
  uint32_t axes = 0;
  for (int axis = first; axis < chain->rank; axis++)
    axes |= 1u << chain_stage_axis(planner, chain, 0, axis);
  for (int side = 0; side < 2; side++) {
    int access = factor_of(chain->stages, side).access;
    if (access != NONE && !(access_axes(&chain->stages->accesses[access]) & axes)) return true;
  }
  return false;
}

static int64_t choose_block(const Planner *planner, const Chain *chain, int64_t row_bytes) {
  int64_t extent = chain->extents[chain->rank - 1];
  int64_t block = planner->target->cache_bytes[1] / 3 / row_bytes;
  int64_t for_threads = chain->rows / ENOUGH_TASKS;
  if (!rows_share_a_factor(planner, chain, chain->rank - 1))
    return clamp_i64(min_i64(block, for_threads), 1, extent);
  block =
      min_i64(max_i64(block, PREFERRED_SHARING_ROWS), max_i64(for_threads, FEWEST_SHARING_ROWS));
  return min_i64(round_up(divide_up(extent, divide_up(extent, block)), BLOCK_MULTIPLE), extent);
}

/* Under a causal mask, a block computes half its height in keys that are masked. */
int64_t chain_block_for_mask(int64_t block, int64_t keys) {
  enum { FEW_KEYS = 1024, LOW_BLOCK = 64 };
  return keys <= FEW_KEYS ? min_i64(block, LOW_BLOCK) : block;
}

static bool sums_rows(const Planner *planner, const Chain *chain) {
  for (int number = 0; number < chain->count; number++)
    if (chain_stage_sums_rows(planner, chain, number)) return true;
  return false;
}

static int count_products(const Chain *chain) {
  int count = 0;
  for (int i = 0; i < chain->count; i++)
    count += chain->stages[i].kind == FUSION_CONTRACT;
  return count;
}

static bool link_exceeds(const Planner *planner, const Chain *chain, int64_t caches) {
  const Fusion *first = chain->stages;
  int64_t bytes = fusion_size(first, fusion_outer_axes(first)) *
                  dtype_bytes(first->exprs[contraction_of(first)].dtype);
  return bytes > caches * planner->target->cache_bytes[1];
}

static bool has_window(const Chain *chain) {
  return __builtin_popcount(chain->stages->inner) > 1;
}

/* Whether it has two products, and a reduction of exponentials. */
static bool is_attention(const Chain *chain) {
  for (const Fusion *stage = chain->stages; stage < chain->stages + chain->count; stage++)
    for (int i = 0; i < stage->expr_count && stage->kind == FUSION_REDUCE; i++)
      if (stage->exprs[i].prim == PRIM_MATH && stage->exprs[i].attribute == MATH_EXP)
        return count_products(chain) > 1;
  return false;
}

/* Layers by themselves keep their packed weights and have better tiles. A chained convolution would
 * pack them for each line of its image. Only narrow products are slower for a pass over memory. */
static bool layers_are_better_apart(const Planner *planner, const Chain *chain, int64_t width,
                                    bool has_long_link) {
  if (has_window(chain)) return true;
  if (count_products(chain) < chain->count) return !has_long_link && !is_attention(chain);
  return !link_exceeds(planner, chain,
                       width < MEMORY_BOUND_WIDTH ? LARGE_LINK_CACHES : HUGE_LINK_CACHES);
}

/* Other products have better tiles by themselves too, which only a long link makes up for. Even
 * that does not if one sums over a few rows, as a layer that mixes heads does: each row would pass
 * over all its totals. */
static bool are_better_apart(const Planner *planner, const Chain *chain, int64_t width,
                             bool has_long_link) {
  if (rows_share_a_factor(planner, chain, 0))
    return layers_are_better_apart(planner, chain, width, has_long_link);
  if (count_products(chain) < chain->count && !has_window(chain)) return false;
  bool sums_few_rows =
      sums_rows(planner, chain) && chain->extents[chain->rank - 1] < BLOCK_MULTIPLE;
  return (!has_long_link || sums_few_rows) && !link_exceeds(planner, chain, LARGE_LINK_CACHES);
}

/* Whether many rows share a factor of this stage, but the last axis gives a task only a few. */
static bool packs_too_often(const Planner *planner, const Chain *chain, int number) {
  const Fusion *stage = &chain->stages[number];
  for (int side = 0; side < 2 && stage->kind == FUSION_CONTRACT; side++) {
    int access = factor_of(stage, side).access;
    int64_t sharing = 1, in_task = 1;
    for (int axis = 0; axis < chain->rank && access != NONE; axis++) {
      if (stage->accesses[access].strides[chain_stage_axis(planner, chain, number, axis)]) continue;
      sharing *= chain->extents[axis];
      if (axis == chain->rank - 1) in_task = chain->extents[axis];
    }
    if (in_task < FEWEST_SHARING_ROWS && sharing >= PREFERRED_SHARING_ROWS) return true;
  }
  return false;
}

bool chain_lay_out(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                   ChainLayout *layout) {
  const Fusion *first = chain->stages;
  int64_t length = fusion_size(first, fusion_outer_axes(first)) / chain->rows;
  int64_t width = product_width(chain, length), side = min_i64(length, chain->rows);
  /* The gradient of a layer's weight has more tasks by itself. */
  if (sums_rows(planner, chain) && rows_share_a_factor(planner, chain, 0) && width > side / 8)
    return false;
  bool has_long_link = length > LONG_LINK_WIDTHS * width;
  if (width > max_i64(NARROW_PRODUCT, side / 4) ||
      are_better_apart(planner, chain, width, has_long_link))
    return false;
  for (int number = 0; number < chain->count && !has_long_link; number++)
    if (packs_too_often(planner, chain, number)) return false;

  *layout = (ChainLayout){0};
  int64_t row_bytes = choose_scratch(planner, chain, last_steps, layout);
  if (row_bytes == 0 || row_bytes > chain_scratch_bytes(planner->target)) return false;
  layout->block = min_i64(choose_block(planner, chain, row_bytes),
                          chain_scratch_bytes(planner->target) / row_bytes);
  for (int i = 0; i < layout->scratch_count; i++)
    layout->scratch[i].start *= layout->block;
  return 2 * chain->rows / layout->block >= ENOUGH_TASKS ||
         fusion_size(first, fusion_all_axes(first)) <= SMALL_WORK;
}
