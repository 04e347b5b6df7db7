/* Makes one kernel of a chain. Each stage is scheduled as usual, for a single block of rows.
 *
 * The kernel's own fusion has the chain's axes, and an access for each of the stages' accesses that
 * is not in scratch. Those give the stages their bases. */
#include "lowering/cpu/chain/chain.h"

#include "lowering/cpu/contract/contract.h"
#include "lowering/cpu/cpu.h"
#include "lowering/schedule/stages.h"
#include "support/integers.h"

enum { MOST_STAGE_ACCESSES = 48 };

/* The parameters are the block, and then where each link starts in the scratch. */
enum { BLOCK_PARAMETER, FIRST_SCRATCH_PARAMETER };

typedef struct ChainVariant {
  int8_t block_axes[CHAIN_MOST_STAGES];
  int8_t links[CHAIN_MOST_STAGES][MOST_STAGE_ACCESSES]; /* in ChainLayout.scratch, or NONE */
} ChainVariant;

static void emit_chain(Body *body, const void *opaque) {
  const ChainVariant *variant = opaque;
  LoopBuilder *b = body->b;
  int axis = body->fusion->rank - 1, next_access = 0;
  Value block = body->parameters[BLOCK_PARAMETER], top = loop_mul(b, body->group_id[0], block);
  Value scratch = loop_private_array(b, TYPE_U8, chain_scratch_bytes(body->target));
  Point origin = body_origin(body);
  Point rest = body_at_flat(body, &origin, (1u << axis) - 1, body->group_id[1]);
  Point corner = body_at(body, &rest, axis, top);

  for (int number = 0; number < body->kernel->stage_count; number++) {
    Body stage = stages_begin(body, number);
    stage.extents[variant->block_axes[number]] =
        loop_min(b, block, loop_sub(b, body->extents[axis], top));
    for (int i = 0; i < stage.fusion->access_count; i++) {
      int link = (int)variant->links[number][i];
      if (link != NONE) {
        Value start = loop_advance(b, scratch, body->parameters[FIRST_SCRATCH_PARAMETER + link]);
        stage.bases[i] =
            loop_reinterpret(b, start, arithmetic_memory_type(stage.fusion->accesses[i].dtype));
        continue;
      }
      Value base = body->bases[next_access], offset = body_offset(body, &corner, next_access++);
      stage.bases[i] = base.space ? loop_advance(b, base, offset) : loop_add(b, base, offset);
    }
    stages_emit(&stage);
  }
}

static const Schedule cpu_chain = {"chain", emit_chain};

static int8_t find_in_scratch(const ChainLayout *layout, int32_t buffer) {
  for (int i = 0; i < layout->scratch_count; i++)
    if (layout->scratch[i].buffer == buffer) return (int8_t)i;
  return NONE;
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

  for (int i = 0; i < stage.access_count; i++) {
    Access *access = &stage.accesses[i], move = {access->buffer, access->dtype, access->offset};
    for (int shared = 0; shared < chain->rank; shared++)
      move.strides[shared] = access->strides[axes[shared]];
    int8_t link = variant->links[number][i] = find_in_scratch(layout, access->buffer);
    if (link == NONE)
      ARENA_PUSH(planner->arena, outer->accesses, outer->access_count, move);
    else
      access->strides[block_axis] = layout->scratch[link].row_bytes / dtype_bytes(access->dtype);
  }

  stage.extents[block_axis] = layout->block;
  for (int axis = stage.rank - 1; axis >= 0; axis--)
    if (axis_in(fixed, axis)) fusion_remove_axis(&stage, axis);
  variant->block_axes[number] =
      (int8_t)(block_axis - __builtin_popcount(fixed & ((1u << block_axis) - 1)));
  return stage;
}

static bool launch_stage(Planner *planner, const Fusion *stage) {
  int32_t before = planner->plan->launch_count;
  if (stage->kind == FUSION_CONTRACT)
    cpu_schedule_contraction_serially(planner, stage);
  else
    cpu_schedule_loops(planner, stage);
  return planner->plan->launch_count == before + 1;
}

bool chain_launch(Planner *planner, const Chain *chain, const ChainLayout *layout) {
  ChainVariant variant = {0};
  Fusion outer = {FUSION_MAP, chain->rank};
  for (int axis = 0; axis < chain->rank; axis++)
    outer.extents[axis] = chain->extents[axis];

  int32_t before = planner->plan->launch_count;
  for (int number = 0; number < chain->count; number++) {
    bool fits = chain->stages[number].access_count <= MOST_STAGE_ACCESSES;
    if (fits) {
      Fusion stage = cut_out_block(planner, chain, layout, number, &outer, &variant);
      fits = launch_stage(planner, &stage);
    }
    if (!fits) {
      planner->plan->launch_count = before;
      return false;
    }
  }

  int64_t extent = chain->extents[chain->rank - 1];
  LaunchShape shape = {&cpu_chain,
                       &variant,
                       sizeof variant,
                       .parameters = {layout->block},
                       .parameter_count = FIRST_SCRATCH_PARAMETER + layout->scratch_count,
                       .group_count = {divide_up(extent, layout->block), chain->rows / extent}};
  for (int i = 0; i < layout->scratch_count; i++)
    shape.parameters[FIRST_SCRATCH_PARAMETER + i] = layout->scratch[i].start;
  return stages_launch(planner, &outer, &shape, chain->count);
}
