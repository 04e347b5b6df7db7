/* Transposes blocks of accesses to and from private arrays, in which vectors are contiguous. */
#include "lowering/cpu/turning.h"

#include "lowering/cpu/masking.h"
#include "lowering/cpu/shuffles.h"
#include "lowering/cpu/streams.h"

enum {
  /* Not a power of two, so that a column of the block does not fall into one cache set. */
  PITCH = TURNING_SIDE + LOOP_MAX_LANES,
  /* Any further accesses are gathered or scattered. */
  MOST_ARRAYS = 8,
  LONGEST_JOINED_ROW = 32,
};

bool turning_takes(const Fusion *fusion, int access, int vector_axis, int across_axis) {
  const int64_t *strides = fusion->accesses[access].strides;
  if (across_axis == NONE || fusion->accesses[access].buffer == NONE || strides[across_axis] != 1 ||
      strides[vector_axis] == 0 || strides[vector_axis] == 1)
    return false;
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->prim == PRIM_GATHER && expr->access == access) return false;
  return true;
}

bool turning_joins_rows(const Fusion *fusion, int vector_axis, int across_axis) {
  int64_t length = fusion->extents[vector_axis], arrays = 0;
  for (int i = 0; i < fusion->access_count; i++) {
    const int64_t *strides = fusion->accesses[i].strides;
    if (turning_takes(fusion, i, vector_axis, across_axis)
            ? fusion_stores_to(fusion, i) || ++arrays > MOST_ARRAYS
            : strides[across_axis] != length * strides[vector_axis])
      return false;
  }
  return length <= LONGEST_JOINED_ROW;
}

static Value pitch_of(const Turning *turning) {
  const NestVariant *variant = turning->variant;
  return variant->joins_rows ? turning->original->extents[variant->vector_axis] : loop_int(PITCH);
}

/* Moves a square between memory, where it may be cut short both ways, and a private array.
 * `length` has no value if its rows are whole vectors. */
static void copy_rows(const Turning *turning, int access, Value left, Value top, Value square,
                      Value length) {
  const Body *body = turning->original;
  LoopBuilder *b = body->b;
  Value lanes = loop_int(turning->variant->lanes);
  Value stride = body_stride(body, access, turning->variant->vector_axis);
  Value corner =
      loop_add(b, body_offset(body, turning->point, access), loop_fma(b, left, stride, top));
  Value memory = loop_advance(b, body->bases[access], corner);
  Value width = loop_min(b, loop_sub(b, turning->columns.end, left), lanes);
  /* A block of short rows is as small as one band of a block of long ones. */
  Value ahead = body->fusion->inner ? loop_int(TURNING_SIDE) : lanes;
  ahead = streams_steps_ahead(b, ahead, loop_add(b, left, width),
                              body->extents[turning->variant->vector_axis]);

  Value i = loop_for(b, loop_int(0), width, loop_int(1));
  Value there = loop_mul(b, i, stride), here = loop_mul(b, i, lanes);
  streams_prefetch(body, memory, loop_fma(b, stride, ahead, there));
  if (fusion_stores_to(body->fusion, access)) {
    loop_store_first(b, memory, there, loop_load(b, square, here, turning->variant->lanes), length);
  } else {
    /* Without mask registers, a part of a vector of narrow elements is loaded lane by lane. So the
     * load runs on into the next row, where there is one. */
    if (value_exists(length) && !body->target->has_mask_registers &&
        dtype_bytes(body->fusion->accesses[access].dtype) < 4) {
      Value rows_left =
          loop_sub(b, turning->columns.end, loop_add(b, loop_add(b, left, i), loop_int(1)));
      length = loop_max(b, length, loop_fma(b, rows_left, stride, length));
    }
    loop_store(b, square, here, loop_load_first(b, memory, there, turning->variant->lanes, length));
  }
  loop_end(b);
}

static void copy_square(const Turning *turning, int access, Value left, Value top, Value square) {
  const Body *body = turning->original;
  Masking masking = masking_if_short(body->b, loop_sub(body->b, turning->across.end, top),
                                     turning->variant->lanes, !body->target->has_mask_registers);
  while (masking_next(&masking))
    copy_rows(turning, access, left, top, square, masking.count);
}

static void transpose_square(LoopBuilder *b, int lanes, Value from, Value from_pitch, Value to,
                             Value to_pitch) {
  Value vectors[LOOP_MAX_LANES];
  for (int i = 0; i < lanes; i++)
    vectors[i] = loop_load(b, from, loop_mul(b, loop_int(i), from_pitch), lanes);
  shuffle_transpose(b, vectors);
  for (int i = 0; i < lanes; i++)
    loop_store(b, to, loop_mul(b, loop_int(i), to_pitch), vectors[i]);
}

static void copy_block(const Turning *turning, int access) {
  LoopBuilder *b = turning->body.b;
  int lanes = turning->variant->lanes;
  Value side = loop_int(lanes), pitch = pitch_of(turning);
  Value square = loop_private_array(b, turning->arrays[access].type, lanes * lanes);
  Value left = loop_for(b, turning->columns.begin, turning->columns.end, side);
  /* The last squares of joined rows overhang the next rows, so they go first. */
  if (turning->variant->joins_rows)
    left = loop_sub(b, loop_and(b, loop_sub(b, pitch, loop_int(1)), loop_int(-lanes)), left);
  Value top = loop_for(b, turning->across.begin, turning->across.end, side);
  Value turned = loop_advance(b, turning->body.bases[access], loop_fma(b, top, pitch, left));
  bool is_stored = fusion_stores_to(turning->body.fusion, access);
  if (is_stored) transpose_square(b, lanes, turned, pitch, square, side);
  copy_square(turning, access, left, top, square);
  if (!is_stored) transpose_square(b, lanes, square, side, turned, pitch);
  loop_end(b);
  loop_end(b);
}

Turning turning_begin(const Body *body, const NestVariant *variant, const Point *point,
                      Range columns, Range across) {
  LoopBuilder *b = body->b;
  Arena *arena = loop_arena(b);
  int count = body->fusion->access_count, arrays = 0;
  Turning turning = {*body, body, variant, point, columns, across};
  Fusion *fusion = arena_copy(arena, body->fusion, 1, sizeof *fusion);
  fusion->accesses = arena_copy(arena, fusion->accesses, count, sizeof(Access));
  turning.body.fusion = fusion;
  turning.body.bases = arena_copy(arena, body->bases, count, sizeof(Value));
  turning.arrays = arena_allocate(arena, count, sizeof(Value));

  for (int i = 0; i < count && arrays < MOST_ARRAYS; i++) {
    if (!turning_takes(fusion, i, variant->vector_axis, variant->across_axis)) continue;
    arrays++;
    turning.arrays[i] = loop_private_array(b, body->bases[i].type, TURNING_SIDE * PITCH);
    Value origin = loop_fma(b, across.begin, pitch_of(&turning), columns.begin);
    turning.body.bases[i] = loop_advance(b, turning.arrays[i], loop_negate(b, origin));
    fusion->accesses[i] = (Access){.dtype = fusion->accesses[i].dtype};
    fusion->accesses[i].strides[variant->vector_axis] = 1;
    fusion->accesses[i].strides[variant->across_axis] = PITCH;
    if (!fusion_stores_to(fusion, i)) copy_block(&turning, i);
  }
  return turning;
}

void turning_end(const Turning *turning) {
  for (int i = 0; i < turning->body.fusion->access_count; i++)
    if (value_exists(turning->arrays[i]) && fusion_stores_to(turning->body.fusion, i))
      copy_block(turning, i);
}
