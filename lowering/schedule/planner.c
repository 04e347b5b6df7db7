/* Splits a scheduled fusion into a kernel, which is shared, and the arguments of one launch. */
#include "lowering/schedule/kernel.h"
#include "support/integers.h"

#include <string.h>

_Static_assert(sizeof(Expr) == 24 && sizeof(Store) == 8 && sizeof(Access) == 16 + 8 * LT_MAX_RANK,
               "these are hashed as bytes, so they may have no padding");

enum { TWINS_TRIED = 32 };

int32_t planner_temporary(Planner *planner, int64_t bytes) {
  PlannedBuffer buffer = {bytes,        planner->buffer_count, .last_launch = NONE,
                          .slot = NONE, .derivation = NONE,    .latest_derived = NONE};
  return ARENA_PUSH(planner->arena, planner->buffers, planner->buffer_count, buffer);
}

typedef struct KeyPart {
  const void *data;
  size_t bytes;
} KeyPart;

static Kernel *copy_to_kernel(Arena *arena, const Fusion *fusion, const LaunchShape *shape) {
  int32_t header[] = {fusion->kind,          fusion->rank,         (int32_t)fusion->inner,
                      fusion->expr_count,    fusion->access_count, fusion->store_count,
                      shape->parameter_count};
  KeyPart parts[] = {{header, sizeof header},
                     {fusion->exprs, fusion->expr_count * sizeof(Expr)},
                     {fusion->accesses, fusion->access_count * sizeof(Access)},
                     {fusion->stores, fusion->store_count * sizeof(Store)},
                     {shape->schedule->name, strlen(shape->schedule->name) + 1},
                     {shape->variant, shape->variant_bytes}};
  Kernel *kernel = arena_allocate(arena, 1, sizeof *kernel);
  size_t starts[COUNT_OF(parts)];
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    starts[i] = kernel->key_bytes;
    kernel->key_bytes += round_up((int64_t)parts[i].bytes, sizeof(int64_t));
  }
  kernel->key = arena_allocate(arena, kernel->key_bytes, 1);
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (parts[i].bytes) memcpy(kernel->key + starts[i], parts[i].data, parts[i].bytes);

  kernel->schedule = shape->schedule;
  kernel->fusion = *fusion;
  kernel->fusion.exprs = (Expr *)(kernel->key + starts[1]);
  kernel->fusion.accesses = (Access *)(kernel->key + starts[2]);
  kernel->fusion.stores = (Store *)(kernel->key + starts[3]);
  kernel->variant = kernel->key + starts[5];
  kernel->parameter_count = shape->parameter_count;
  memset(kernel->fusion.extents, 0, sizeof kernel->fusion.extents);
  return kernel;
}

static void add_argument(Launch *launch, ArgumentKind kind, int32_t index, int64_t value) {
  launch->arguments[launch->argument_count++] = (Argument){kind, index, value};
}

static void take_out_addresses(const Planner *planner, Kernel *kernel, Launch *launch) {
  for (int i = 0; i < kernel->fusion.access_count; i++) {
    Access *access = &kernel->fusion.accesses[i];
    if (access->buffer == NONE) {
      add_argument(launch, ARGUMENT_INTEGER, NONE, access->offset);
    } else {
      int32_t owner = planner->buffers[access->buffer].owner;
      add_argument(launch, ARGUMENT_BUFFER, owner, access->offset * dtype_bytes(access->dtype));
      access->buffer = 0;
    }
    access->offset = 0;
  }
}

static void take_out_nodes(int32_t *nodes, Kernel *kernel, Launch *launch) {
  launch->nodes = nodes;
  for (int i = 0; i < kernel->fusion.expr_count; i++) {
    Expr *expr = &kernel->fusion.exprs[i];
    if (expr->prim == PRIM_SCALAR)
      add_argument(launch, ARGUMENT_SCALAR, expr->node, dtype_bytes(expr->dtype));
    if (expr->node != NONE) nodes[launch->node_count++] = expr->node;
    expr->node = NONE;
  }
}

/* A product that is stored is never fused into a sum. Unmarked, like layers share a kernel. */
static void unmark_stored_products(Fusion *fusion) {
  for (const Store *store = fusion->stores; store < fusion->stores + fusion->store_count; store++) {
    Expr *product = &fusion->exprs[store->value];
    if (product->prim == PRIM_MULTIPLY) product->attribute = 0;
  }
}

static bool is_literal(const LaunchShape *shape, int axis, int64_t stride) {
  if (axis_in(shape->fixed_axes, axis)) return stride >= 0 && stride < STRIDE_ARGUMENT;
  if (stride == 0 || !axis_in(shape->literal_axes, axis)) return stride == 0;
  if (shape->only_unit_literals) return stride == 1;
  return stride >= LOWEST_LITERAL_STRIDE && stride <= HIGHEST_LITERAL_STRIDE;
}

/* Accesses that move alike share their arguments, and so their address arithmetic. */
static void take_out_strides(const Fusion *fusion, const LaunchShape *shape, Kernel *kernel,
                             Launch *launch) {
  for (int i = 0; i < fusion->access_count; i++) {
    int twin = fusion_first_alike(fusion, i);
    for (int axis = 0; axis < fusion->rank; axis++) {
      int64_t *stride = &kernel->fusion.accesses[i].strides[axis];
      if (twin < i) {
        *stride = kernel->fusion.accesses[twin].strides[axis];
      } else if (!is_literal(shape, axis, *stride)) {
        add_argument(launch, ARGUMENT_INTEGER, NONE, *stride);
        *stride = STRIDE_ARGUMENT + kernel->stride_count++;
      }
    }
  }
}

/* Repeated layers have the same kernels, so one of the last few is often this one again. */
static const Kernel *share_kernel(const Planner *planner, const Kernel *kernel,
                                  const Arena *before) {
  Plan *plan = planner->plan;
  for (int32_t i = plan->launch_count - 1; i >= max_i64(plan->launch_count - TWINS_TRIED, 0); i--) {
    const Kernel *twin = plan->launches[i].kernel;
    if (twin->key_bytes != kernel->key_bytes || twin->stage_count ||
        memcmp(twin->key, kernel->key, kernel->key_bytes) != 0)
      continue;
    arena_rewind(&plan->arena, before);
    return twin;
  }
  return kernel;
}

Launch planner_build(const Planner *planner, const Fusion *fusion, const LaunchShape *shape) {
  Plan *plan = planner->plan;
  int32_t *nodes = arena_allocate(&plan->arena, fusion->expr_count, sizeof *nodes);
  Arena before = plan->arena;
  Kernel *kernel = copy_to_kernel(&plan->arena, fusion, shape);
  Launch launch = {kernel};
  for (int axis = 0; axis < 3; axis++) {
    if (shape->group_count[axis] > UINT32_MAX)
      arena_fail(planner->arena, LT_ERROR_LIMIT, "a kernel has too much work for one launch");
    launch.group_count[axis] = (uint32_t)max_i64(shape->group_count[axis], 1);
    launch.group_size[axis] = (uint32_t)max_i64(shape->group_size[axis], 1);
  }

  int most_arguments =
      (fusion->access_count + 1) * (fusion->rank + 1) + fusion->expr_count + shape->parameter_count;
  launch.arguments = arena_allocate(planner->arena, most_arguments, sizeof(Argument));
  take_out_addresses(planner, kernel, &launch);
  take_out_nodes(nodes, kernel, &launch);
  unmark_stored_products(&kernel->fusion);
  for (int axis = 0; axis < fusion->rank; axis++)
    add_argument(&launch, ARGUMENT_INTEGER, NONE, fusion->extents[axis]);
  take_out_strides(fusion, shape, kernel, &launch);
  for (int i = 0; i < shape->parameter_count; i++)
    add_argument(&launch, ARGUMENT_INTEGER, NONE, shape->parameters[i]);
  launch.kernel = share_kernel(planner, kernel, &before);
  return launch;
}

void planner_shorten(Launch *launch, const int64_t *extents) {
  const Kernel *kernel = launch->kernel;
  Argument *first = launch->arguments + launch->argument_count - kernel->parameter_count -
                    kernel->stride_count - kernel->fusion.rank;
  for (int axis = 0; axis < kernel->fusion.rank; axis++)
    first[axis].value = extents[axis];
}

void planner_commit(Planner *planner, Launch launch) {
  Plan *plan = planner->plan;
  for (int i = 0; i < launch.argument_count; i++)
    if (launch.arguments[i].kind == ARGUMENT_BUFFER)
      planner->buffers[launch.arguments[i].index].last_launch = plan->launch_count;
  launch.arguments =
      arena_copy(&plan->arena, launch.arguments, launch.argument_count, sizeof(Argument));
  ARENA_PUSH(&plan->arena, plan->launches, plan->launch_count, launch);
}

void planner_launch(Planner *planner, const Fusion *fusion, const LaunchShape *shape) {
  planner_commit(planner, planner_build(planner, fusion, shape));
}
