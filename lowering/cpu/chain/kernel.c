/* Makes one kernel of a chain. Each stage is scheduled as usual, for a single block of rows.
 *
 * The kernel's own fusion has the chain's axes, and an access for each of the stages' accesses that
 * is not in scratch. Those give the stages their bases. If it skips masked keys, its last access is
 * to their ranges, and a row of a link holds only the keys in the range, from its start. */
#include "lowering/cpu/chain/masks.h"

#include "lowering/cpu/contract/contract.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/nest.h"
#include "lowering/schedule/stages.h"
#include "support/integers.h"

#include <string.h>

enum { MOST_STAGE_ACCESSES = 48 };

/* The parameters are the block, and then where each link starts in the scratch. */
enum { BLOCK_PARAMETER, FIRST_SCRATCH_PARAMETER };

typedef struct ChainVariant {
  int8_t block_axes[CHAIN_MOST_STAGES];
  int8_t key_axes[CHAIN_MOST_STAGES]; /* if it skips keys */
  bool skips_keys;
  int8_t totals[CHAIN_MOST_STAGES]; /* the access, if the stage sums over rows; else NONE */
  int8_t links[CHAIN_MOST_STAGES][MOST_STAGE_ACCESSES]; /* in ChainLayout.scratch, or NONE */
} ChainVariant;

static Range load_key_range(const Body *body, const Point *rest, Value number) {
  LoopBuilder *b = body->b;
  int access = body->fusion->access_count - 1;
  Point block = body_at(body, rest, body->fusion->rank - 1, number);
  Value pair = loop_advance(b, body->bases[access], body_offset(body, &block, access));
  return (Range){loop_load(b, pair, loop_int(0), 1), loop_load(b, pair, loop_int(1), 1)};
}

static void emit_chain(Body *body, const void *opaque) {
  const ChainVariant *variant = opaque;
  LoopBuilder *b = body->b;
  int axis = body->fusion->rank - 1, next_access = 0;
  Value block = body->parameters[BLOCK_PARAMETER];
  Value scratch = loop_private_array(b, TYPE_U8, chain_scratch_bytes(body->target));
  Point origin = body_origin(body);
  Point rest = body_at_flat(body, &origin, (1u << axis) - 1, body->group_id[1]);
  Point part = body_at(body, &rest, axis, body->group_id[0]);
  Value turn = loop_for(b, body->group_id[0], loop_div_up(b, body->extents[axis], block),
                        body->group_count[0]);
  Value top = loop_mul(b, turn, block);
  Point corner = body_at(body, &rest, axis, top);
  Range keys = variant->skips_keys ? load_key_range(body, &rest, turn) : (Range){0};

  int32_t first_stage = loop_mark(b);
  for (int number = 0; number < body->kernel->stage_count; number++) {
    Body stage = stages_begin(body, number);
    stage.extents[variant->block_axes[number]] =
        loop_min(b, block, loop_sub(b, body->extents[axis], top));
    int key_axis = (int)variant->key_axes[number];
    if (variant->skips_keys) stage.extents[key_axis] = loop_sub(b, keys.end, keys.begin);
    for (int i = 0; i < stage.fusion->access_count; i++) {
      int link = (int)variant->links[number][i];
      if (link != NONE) {
        Value start = loop_advance(b, scratch, body->parameters[FIRST_SCRATCH_PARAMETER + link]);
        stage.bases[i] =
            loop_reinterpret(b, start, arithmetic_memory_type(stage.fusion->accesses[i].dtype));
        continue;
      }
      Value base = body->bases[next_access],
            offset =
                body_offset(body, i == variant->totals[number] ? &part : &corner, next_access++);
      if (variant->skips_keys)
        offset = loop_fma(b, keys.begin, body_stride(&stage, i, key_axis), offset);
      stage.bases[i] = base.space ? loop_advance(b, base, offset) : loop_add(b, base, offset);
    }
    stages_emit(&stage);
    loop_free_arrays(b, first_stage);
  }
  loop_end(b);
}

static const Schedule cpu_chain = {"chain", emit_chain};

/* What `axis` becomes when the axes of `removed` are gone. */
static int8_t axis_without(int axis, uint32_t removed) {
  return (int8_t)(axis - __builtin_popcount(removed & ((1u << axis) - 1)));
}

/* Returns what one task does of a stage, and hands the stage's moves between tasks to `outer`. */
static Fusion cut_out_block(Planner *planner, const Chain *chain, const ChainLayout *layout,
                            int number, Fusion *outer, ChainVariant *variant) {
  Fusion stage = chain->stages[number];
  stage.accesses = arena_copy(planner->arena, stage.accesses, stage.access_count, sizeof(Access));
  int axes[LT_MAX_RANK];
  uint32_t fixed = 0;
  for (int shared = 0; shared < chain->rank; shared++)
    fixed |= 1u << (axes[shared] = chain_stage_axis(planner, chain, number, shared));
  int block_axis = chain_stage_axis(planner, chain, number, chain->rank - 1);
  fixed &= ~(1u << block_axis);
  variant->totals[number] =
      (int8_t)(axis_in(stage.inner, block_axis) ? stage.stores->access : NONE);

  for (int i = 0; i < stage.access_count; i++) {
    Access *access = &stage.accesses[i], move = {access->buffer, access->dtype, access->offset};
    for (int shared = 0; shared < chain->rank; shared++)
      move.strides[shared] = access->strides[axes[shared]];
    if (i == variant->totals[number])
      move.strides[chain->rank - 1] = fusion_size(&stage, fusion_outer_axes(&stage));
    int8_t link = variant->links[number][i] = chain_find_in_scratch(layout, access->buffer);
    if (link == NONE)
      ARENA_PUSH(planner->arena, outer->accesses, outer->access_count, move);
    else
      access->strides[block_axis] = layout->scratch[link].row_bytes / dtype_bytes(access->dtype);
  }

  stage.extents[block_axis] = layout->block;
  for (int axis = stage.rank - 1; axis >= 0; axis--)
    if (axis_in(fixed, axis)) fusion_remove_axis(&stage, axis);
  variant->block_axes[number] = axis_without(block_axis, fixed);
  variant->key_axes[number] = axis_without(variant->key_axes[number], fixed);
  return stage;
}

/* A small chain gains only microseconds from variants for short rows, and each takes a compile. So
 * a stage with one axis in each role is scheduled as if its link were of a common size. */
static Fusion of_common_size(const Chain *chain, const Fusion *stage, const int8_t *links) {
  enum { FEW_ROWS = 1024, COMMON_EXTENT = 64 };
  Fusion common = *stage;
  if (chain->rows > FEW_ROWS || stage->rank > 2 + (stage->kind == FUSION_CONTRACT)) return common;
  uint32_t link_axes = 0;
  for (int i = 0; i < stage->access_count; i++)
    if (links[i] != NONE) link_axes |= access_axes(&stage->accesses[i]);
  for (int axis = 0; axis < stage->rank; axis++)
    if (axis_in(link_axes, axis))
      common.extents[axis] = max_i64(stage->extents[axis], COMMON_EXTENT);
  return common;
}

static bool build_stage(Planner *planner, const Fusion *stage, const int8_t *links,
                        Launch *launch) {
  if (stage->kind != FUSION_CONTRACT) return cpu_build_loops(planner, stage, launch);
  uint64_t in_scratch = 0;
  for (int i = 0; i < stage->access_count; i++)
    in_scratch |= (uint64_t)(links[i] != NONE) << i;
  return cpu_schedule_contraction_serially(planner, stage, in_scratch, launch);
}

bool chain_launch(Planner *planner, const Chain *chain, ChainLayout layout) {
  Chain changed = chain_postpone_epilogue(planner, chain, &layout);
  ChainTotals totals = chain_add_totals(planner, &changed, layout.block);
  chain = &changed;
  ChainMask mask;
  Fusion flat;
  int8_t key_axes[CHAIN_MOST_STAGES];
  bool is_flat = chain_flatten(planner, chain, &layout, key_axes, &flat);
  if (is_flat) chain_flush_weights(planner->arena, &changed, &flat);
  ChainVariant variant = {.skips_keys = is_flat && chain_find_mask(planner->arena, &flat, &mask)};
  if (variant.skips_keys) {
    memcpy(variant.key_axes, key_axes, chain->count);
    layout.block = chain_block_for_mask(layout.block, flat.extents[chain->rank]);
    if (!totals.clearing_count)
      totals.parts = divide_up(chain->extents[chain->rank - 1], layout.block);
  }
  Fusion outer = {FUSION_MAP, chain->rank};
  for (int axis = 0; axis < chain->rank; axis++)
    outer.extents[axis] = chain->extents[axis];

  Launch stages[CHAIN_MOST_STAGES], key_ranges = {0}, joined;
  for (int number = 0; number < chain->count; number++) {
    if (chain->stages[number].access_count > MOST_STAGE_ACCESSES) return false;
    Fusion stage = cut_out_block(planner, chain, &layout, number, &outer, &variant);
    Fusion common = of_common_size(chain, &stage, variant.links[number]);
    if (!build_stage(planner, &common, variant.links[number], &stages[number])) return false;
    planner_shorten(&stages[number], stage.extents);
  }
  if (variant.skips_keys) {
    Access ranges;
    key_ranges = chain_build_key_ranges(planner, &mask, layout.block, &ranges);
    ARENA_PUSH(planner->arena, outer.accesses, outer.access_count, ranges);
  }

  int64_t extent = chain->extents[chain->rank - 1];
  LaunchShape shape = {&cpu_chain,
                       &variant,
                       sizeof variant,
                       .parameters = {layout.block},
                       .parameter_count = FIRST_SCRATCH_PARAMETER + layout.scratch_count,
                       .group_count = {totals.parts, chain->rows / extent}};
  for (int i = 0; i < layout.scratch_count; i++)
    shape.parameters[FIRST_SCRATCH_PARAMETER + i] = layout.scratch[i].start;
  if (!stages_join(planner, &outer, &shape, stages, chain->count, &joined)) return false;
  if (variant.skips_keys) planner_commit(planner, key_ranges);
  for (int i = 0; i < totals.clearing_count; i++)
    cpu_schedule_loops(planner, &totals.clearings[i]);
  planner_commit(planner, joined);
  for (int i = 0; i < totals.ending_count; i++)
    cpu_schedule_loops(planner, &totals.endings[i]);
  return true;
}
