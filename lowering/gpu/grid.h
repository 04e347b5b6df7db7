/* What the GPU emitters share: an item's place in the launch, and walks over flattened axes.
 *
 * An index here is a TYPE_U32 in a small kernel and a TYPE_U64 otherwise, because GPUs emulate
 * 64-bit arithmetic. */
#pragma once

#include "lowering/gpu/launch.h"
#include "lowering/schedule/body.h"

typedef struct Grid {
  const Body *body;
  LoopBuilder *b;
  ScalarType index_type;
  int group_size;
  Value item; /* the index within the group */
  Value extents[LT_MAX_RANK];
  Value reciprocals[LT_MAX_RANK]; /* in a small kernel, (2^32 - 1) / extent */
} Grid;

Grid grid_begin(const Body *body, bool is_small);
/* For groups of another size than gpu_group_size. */
Grid grid_begin_sized(const Body *body, bool is_small, int group_size);

/* For a kernel that keeps many values in registers. A thread's registers are divided among the
 * items of its sub-group, and Intel's compiler would rather spill than take the narrowest. */
void grid_require_most_registers(const Grid *grid);

/* Renumbers the items so that those of a sub-group are neighbours, as on every known GPU anyway. */
void grid_number_by_subgroups(Grid *grid);

/* Any integer, as an index. */
Value grid_index(const Grid *grid, Value integer);
Value grid_parameter(const Grid *grid, int number);
Value grid_size(const Grid *grid, uint32_t axes);

/* Opens the loop over this group's tasks. All of its items go round together. */
Value grid_for_tasks(const Grid *grid, Value count);

/* The point at row-major position `flat` of `axes`. */
Point grid_at(const Grid *grid, const Point *parent, uint32_t axes, Value flat);

/* Local memory for `count` values of a dtype, which come and go in register form. */
typedef struct Shared {
  Value array;
  lt_dtype dtype;
} Shared;

Shared shared_declare(LoopBuilder *b, lt_dtype dtype, int64_t count);
Value shared_load(LoopBuilder *b, Shared shared, Value index);
void shared_store(LoopBuilder *b, Shared shared, Value index, Value value);

/* A loop over positions begin, begin + step, ... of `axes`, that stops before `end`. It visits
 * `unroll` of them at a time, and then the rest one by one. */
typedef struct Walk {
  const Point *parent;
  uint32_t axes;
  Value begin, end, step;
  int unroll;
  void (*visit)(const Grid *grid, Point *points, int count, const void *context);
  const void *context;
} Walk;

void grid_walk(const Grid *grid, const Walk *walk);

/* Makes the stores for each position. The loads of all the points come first, to overlap. */
void grid_store_positions(const Grid *grid, Point *points, int count);
