/* Binds a kernel's arguments, and moves points through its loop nest. */
#include "lowering/schedule/body.h"

static void survey_exprs(Body *body) {
  const Fusion *fusion = body->fusion;
  for (int index = 0; index < fusion->expr_count; index++) {
    const Expr *expr = &fusion->exprs[index];
    uint32_t axes = expr->access == NONE ? 0 : access_axes(&fusion->accesses[expr->access]);
    for (int i = 0; i < expr->operand_count; i++) {
      axes |= body->axes[expr->operands[i]];
      body->uses[expr->operands[i]]++;
    }
    if (prim_works_along_axes(expr->prim))
      axes = expr_reduces(expr) ? fusion_outer_axes(fusion) : fusion_all_axes(fusion);
    body->axes[index] = axes;
  }
  for (int i = 0; i < fusion->store_count; i++)
    body->uses[fusion->stores[i].value]++;
}

Body body_begin_without_bases(LoopBuilder *b, const Kernel *kernel, const Target *target) {
  Arena *arena = loop_arena(b);
  const Fusion *fusion = &kernel->fusion;
  Body body = {b, target, kernel, fusion};
  body.bases = arena_allocate(arena, fusion->access_count, sizeof *body.bases);
  body.strides = arena_allocate(arena, kernel->stride_count, sizeof *body.strides);
  body.scalars = arena_allocate(arena, fusion->expr_count, sizeof *body.scalars);
  body.axes = arena_allocate(arena, fusion->expr_count, sizeof *body.axes);
  body.uses = arena_allocate(arena, fusion->expr_count, sizeof *body.uses);
  survey_exprs(&body);

  for (int i = 0; i < fusion->expr_count; i++)
    if (fusion->exprs[i].prim == PRIM_SCALAR)
      body.scalars[i] = loop_scalar_argument(b, arithmetic_memory_type(fusion->exprs[i].dtype));
  for (int axis = 0; axis < fusion->rank; axis++)
    body.extents[axis] = loop_scalar_argument(b, TYPE_I64);
  for (int i = 0; i < kernel->stride_count; i++)
    body.strides[i] = loop_scalar_argument(b, TYPE_I64);
  for (int i = 0; i < kernel->parameter_count; i++)
    body.parameters[i] = loop_scalar_argument(b, TYPE_I64);
  return body;
}

Body body_begin(LoopBuilder *b, const Kernel *kernel, const Target *target) {
  Value *bases = arena_allocate(loop_arena(b), kernel->fusion.access_count, sizeof *bases);
  for (int i = 0; i < kernel->fusion.access_count; i++) {
    const Access *access = &kernel->fusion.accesses[i];
    bases[i] = access->buffer == NONE
                   ? loop_scalar_argument(b, TYPE_I64)
                   : loop_buffer_argument(b, arithmetic_memory_type(access->dtype));
  }
  Body body = body_begin_without_bases(b, kernel, target);
  body.bases = bases;
  for (int axis = 0; axis < 3; axis++) {
    body.group_id[axis] = loop_group_id(b, axis);
    body.group_count[axis] = loop_group_count(b, axis);
  }
  return body;
}

Point body_origin(const Body *body) {
  Value *values = arena_allocate(loop_arena(body->b), body->fusion->expr_count, sizeof *values);
  return (Point){.vector_axis = NONE, .lanes = 1, .values = values};
}

static Point enter(const Body *body, const Point *parent, uint32_t axes) {
  Point point = *parent;
  point.known |= axes;
  point.values = body_origin(body).values;
  for (int i = 0; i < body->fusion->expr_count; i++)
    if (!(body->axes[i] & axes)) point.values[i] = parent->values[i];
  return point;
}

Point body_at(const Body *body, const Point *parent, int axis, Value index) {
  Point point = enter(body, parent, 1u << axis);
  point.index[axis] = index;
  return point;
}

Point body_along(const Body *body, const Point *parent, int axis, Value index, int lanes,
                 Value count) {
  Point point = body_at(body, parent, axis, index);
  point.vector_axis = lanes > 1 ? axis : NONE;
  point.lanes = lanes;
  point.count = lanes > 1 ? count : (Value){0};
  return point;
}

Point body_at_flat(const Body *body, const Point *parent, uint32_t axes, Value flat) {
  Point point = enter(body, parent, axes);
  for (int axis = body->fusion->rank - 1; axis >= 0; axis--) {
    if (!axis_in(axes, axis)) continue;
    point.index[axis] = flat;
    if (axis == __builtin_ctz(axes)) break;
    flat = loop_div(body->b, flat, body->extents[axis]);
    point.index[axis] =
        loop_sub(body->b, point.index[axis], loop_mul(body->b, flat, body->extents[axis]));
  }
  return point;
}

Value body_size(const Body *body, uint32_t axes) {
  Value size = loop_int(1);
  for (int axis = 0; axis < body->fusion->rank; axis++)
    if (axis_in(axes, axis)) size = loop_mul(body->b, size, body->extents[axis]);
  return size;
}

Value body_active_lanes(const Body *body, const Point *point) {
  if (!value_exists(point->count)) return point->count;
  LoopBuilder *b = body->b;
  Value count = loop_convert(b, loop_min(b, point->count, loop_int(point->lanes)), TYPE_I32);
  return loop_less(b, loop_ramp(b, TYPE_I32, point->lanes), count);
}
