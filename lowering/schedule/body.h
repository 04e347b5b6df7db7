/* Emits a fusion's expressions at a point of whatever loop nest a schedule builds. */
#pragma once

#include "lowering/arithmetic/arithmetic.h"
#include "lowering/schedule/kernel.h"

typedef struct Body {
  LoopBuilder *b;
  const Target *target;
  const Kernel *kernel;
  const Fusion *fusion;              /* the kernel's: see kernel.h for its strides */
  Value group_id[3], group_count[3]; /* a stage of another kernel has only these: see stages.h */
  Value extents[LT_MAX_RANK];
  Value parameters[LAUNCH_MAX_PARAMETERS];
  Value *bases;   /* for each access, its pointer or an iota's offset */
  Value *strides; /* the stride arguments */
  Value *scalars; /* for each expression, its argument if it is a scalar */
  uint32_t *axes; /* for each expression, those along which it changes */
  int *uses;      /* for each expression, by others and by stores */
  bool streams;   /* a CPU schedule sets it to have whole vectors stored past the caches */
} Body;

/* A position, or `lanes` neighbouring positions along `vector_axis`. A value that is the same in
 * all of them stays a scalar. */
typedef struct Point {
  Value index[LT_MAX_RANK];
  uint32_t known; /* the axes that have an index */
  int vector_axis, lanes;
  Value count; /* how many lanes are inside the extent; no value if all are */
  /* For each expression, what has been emitted. A schedule puts in the results of reductions, and
   * anything else that it has a better way to get. */
  Value *values;
} Point;

Body body_begin(LoopBuilder *b, const Kernel *kernel, const Target *target);
/* Leaves the bases and the groups to the caller. */
Body body_begin_without_bases(LoopBuilder *b, const Kernel *kernel, const Target *target);

/* The point with no index. */
Point body_origin(const Body *body);

/* These make a point for an inner scope. It starts with those of its parent's values that do not
 * change along `axis`. */
Point body_at(const Body *body, const Point *parent, int axis, Value index);
Point body_along(const Body *body, const Point *parent, int axis, Value index, int lanes,
                 Value count);
/* At row-major position `flat` of several axes, which may be none. */
Point body_at_flat(const Body *body, const Point *parent, uint32_t axes, Value flat);

/* The product of these extents. */
Value body_size(const Body *body, uint32_t axes);
Value body_stride(const Body *body, int access, int axis);

/* In elements from the access's base, of the first lane. An axis with no index counts as 0. */
Value body_offset(const Body *body, const Point *point, int access);

/* True in the lanes that count; no value if all do. */
Value body_active_lanes(const Body *body, const Point *point);

/* In register form. `extra`, if it is a value, is added to each lane's offset. */
Value body_load(const Body *body, const Point *point, int access, Value extra);
void body_store(const Body *body, const Point *point, int access, Value extra, Value value);

/* In register form. Every reduction beneath it must have its value in the point. */
Value body_value(const Body *body, Point *point, int expr);

/* Emits as much of these expressions as the point's indices allow, so that inner loops need not.
 * Do it only where those loops will run at least once. */
void body_hoist(const Body *body, Point *point, const int16_t *exprs, int count);

/* Combines this point's term of a reduction, a contraction or a scan into `total`. */
Value body_accumulate(const Body *body, Point *point, int expr, Value total);
Prim body_combiner(const Body *body, int expr);

/* Makes the stores that are for each row, or else those for each position, after their loads. */
void body_emit_stores(const Body *body, Point *point, bool per_row);
