/* Accesses that run across the vector axis, turned to run along it in private arrays. */
#include "lowering/cpu/staging.h"

#include "lowering/cpu/shuffles.h"

enum {
  /* Not a power of two, so that a column of the block does not fall into one cache set. */
  PITCH = STAGING_SIDE + LOOP_MAX_LANES,
  /* Any further accesses are gathered or scattered. */
  MOST_ARRAYS = 8,
};

bool staging_takes(const Fusion *fusion, int access, int vector_axis, int across_axis) {
  const int64_t *strides = fusion->accesses[access].strides;
  if (across_axis == NONE || fusion->accesses[access].buffer == NONE || strides[across_axis] != 1 ||
      strides[vector_axis] == 0 || strides[vector_axis] == 1)
    return false;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->prim == PRIM_GATHER && expr->access == access) return false;
  return true;
}

/* One square of a block, as it lies in memory and in the array. */
typedef struct Square {
  Value memory, starts[LOOP_MAX_LANES], length;
  Value array;
} Square;

/* Opens two loops. Columns past the last stand for the last. */
static Square open_squares(const Staging *staging, int access) {
  const Body *body = staging->original;
  LoopBuilder *b = body->b;
  Value lanes = loop_int(staging->variant->lanes);
  Value stride = body_stride(body, access, staging->variant->vector_axis);
  Square square = {loop_advance(b, body->bases[access], body_offset(body, staging->point, access))};

  Value left = loop_for(b, staging->columns.begin, staging->columns.end, lanes);
  Value last = loop_sub(b, staging->columns.end, loop_int(1));
  for (int i = 0; i < staging->variant->lanes; i++)
    square.starts[i] = loop_mul(b, loop_min(b, loop_add(b, left, loop_int(i)), last), stride);
  Value top = loop_for(b, staging->across.begin, staging->across.end, lanes);
  square.memory = loop_advance(b, square.memory, top);
  square.length = loop_sub(b, staging->across.end, top);
  square.array =
      loop_advance(b, staging->body.bases[access], loop_fma(b, top, loop_int(PITCH), left));
  return square;
}

static void copy_in(const Staging *staging, int access) {
  LoopBuilder *b = staging->body.b;
  int lanes = staging->variant->lanes;
  Square square = open_squares(staging, access);
  Value stride = body_stride(staging->original, access, staging->variant->vector_axis);
  Value next = loop_advance(b, square.memory, loop_mul(b, stride, loop_int(lanes)));
  Value vectors[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++) {
    vectors[i] = loop_load_first(b, square.memory, square.starts[i], lanes, square.length);
    loop_prefetch(b, next, square.starts[i]);
  }
  shuffle_transpose(b, vectors);
  for (int i = 0; i < lanes; i++)
    loop_store(b, square.array, loop_int(i * PITCH), vectors[i]);
  loop_end(b);
  loop_end(b);
}

/* It goes backwards, so that the true last column is stored after those that stand for it. */
static void copy_out(const Staging *staging, int access) {
  LoopBuilder *b = staging->body.b;
  int lanes = staging->variant->lanes;
  Square square = open_squares(staging, access);
  Value vectors[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    vectors[i] = loop_load(b, square.array, loop_int(i * PITCH), lanes);
  shuffle_transpose(b, vectors);
  for (int i = lanes - 1; i >= 0; i--)
    loop_store_first(b, square.memory, square.starts[i], vectors[i], square.length);
  loop_end(b);
  loop_end(b);
}

Staging staging_begin(const Body *body, const NestVariant *variant, const Point *point,
                      Range columns, Range across) {
  LoopBuilder *b = body->b;
  Arena *arena = loop_arena(b);
  int count = body->fusion->access_count, arrays = 0;
  Staging staging = {*body, body, variant, point, columns, across};
  Fusion *fusion = arena_copy(arena, body->fusion, 1, sizeof *fusion);
  fusion->accesses = arena_copy(arena, fusion->accesses, count, sizeof(Access));
  staging.body.fusion = fusion;
  staging.body.bases = arena_copy(arena, body->bases, count, sizeof(Value));
  staging.arrays = arena_allocate(arena, count, sizeof(Value));

  for (int i = 0; i < count && arrays < MOST_ARRAYS; i++) {
    if (!staging_takes(fusion, i, variant->vector_axis, variant->across_axis)) continue;
    arrays++;
    staging.arrays[i] = loop_private_array(b, body->bases[i].type, STAGING_SIDE * PITCH);
    Value origin = loop_fma(b, across.begin, loop_int(PITCH), columns.begin);
    staging.body.bases[i] = loop_advance(b, staging.arrays[i], loop_negate(b, origin));
    fusion->accesses[i] = (Access){.dtype = fusion->accesses[i].dtype};
    fusion->accesses[i].strides[variant->vector_axis] = 1;
    fusion->accesses[i].strides[variant->across_axis] = PITCH;
    if (!fusion_stores_to(fusion, i)) copy_in(&staging, i);
  }
  return staging;
}

void staging_end(const Staging *staging) {
  for (int i = 0; i < staging->body.fusion->access_count; i++)
    if (value_exists(staging->arrays[i]) && fusion_stores_to(staging->body.fusion, i))
      copy_out(staging, i);
}
