/* Joins launches into one. After its own arguments, the joined kernel has those of each stage but
 * for the addresses, and then that stage's group counts. */
#include "lowering/schedule/stages.h"

#include <string.h>

/* The stages' keys ride along behind the variant, which makes them part of the joined key. */
static void append_keys(Arena *arena, LaunchShape *shape, const Launch *stages, int count) {
  size_t bytes = shape->variant_bytes;
  for (int i = 0; i < count; i++)
    bytes += stages[i].kernel->key_bytes;
  char *variant = memcpy(arena_allocate(arena, bytes, 1), shape->variant, shape->variant_bytes);
  shape->variant = variant;
  for (int i = 0; i < count; i++) {
    memcpy(variant + shape->variant_bytes, stages[i].kernel->key, stages[i].kernel->key_bytes);
    shape->variant_bytes += stages[i].kernel->key_bytes;
  }
}

static void take_in(Arena *arena, Launch *launch, const Launch *stages, int count) {
  Launch joined = *launch;
  Kernel *kernel = arena_copy(arena, launch->kernel, 1, sizeof *kernel);
  int32_t *nodes = NULL;
  joined.argument_count = joined.node_count = 0;
  for (int i = 0; i < launch->argument_count; i++)
    ARENA_PUSH(arena, joined.arguments, joined.argument_count, launch->arguments[i]);
  for (const Launch *stage = stages; stage < stages + count; stage++) {
    ARENA_PUSH(arena, kernel->stages, kernel->stage_count, *stage->kernel);
    for (int i = stage->kernel->fusion.access_count; i < stage->argument_count; i++)
      ARENA_PUSH(arena, joined.arguments, joined.argument_count, stage->arguments[i]);
    for (int axis = 0; axis < 3; axis++)
      ARENA_PUSH(arena, joined.arguments, joined.argument_count,
                 (Argument){ARGUMENT_INTEGER, NONE, stage->group_count[axis]});
    for (int i = 0; i < stage->node_count; i++)
      ARENA_PUSH(arena, nodes, joined.node_count, stage->nodes[i]);
  }
  joined.kernel = kernel;
  joined.nodes = nodes;
  *launch = joined;
}

bool stages_join(const Planner *planner, const Fusion *fusion, const LaunchShape *shape,
                 const Launch *stages, int count, Launch *joined) {
  LaunchShape keyed = *shape;
  append_keys(planner->arena, &keyed, stages, count);
  *joined = planner_build(planner, fusion, &keyed);
  take_in(&planner->plan->arena, joined, stages, count);
  return joined->argument_count * (int64_t)sizeof(int64_t) <= planner->target->max_argument_bytes;
}

Body stages_begin(const Body *outer, int stage) {
  Body body = body_begin_without_bases(outer->b, &outer->kernel->stages[stage], outer->target);
  for (int axis = 0; axis < 3; axis++)
    body.group_count[axis] = loop_scalar_argument(body.b, TYPE_I64);
  return body;
}

void stages_emit(Body *stage) {
  for (int axis = 2; axis >= 0; axis--)
    stage->group_id[axis] = loop_for(stage->b, loop_int(0), stage->group_count[axis], loop_int(1));
  stage->kernel->schedule->emit(stage, stage->kernel->variant);
  for (int axis = 0; axis < 3; axis++)
    loop_end(stage->b);
}
