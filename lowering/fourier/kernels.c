/* Emits the kernels of a Fourier transform. */
#include "lowering/fourier/kernels.h"

#include "lowering/cpu/shuffles.h"
#include "lowering/fourier/butterfly.h"
#include "lowering/gpu/launch.h"
#include "lowering/schedule/body.h"

typedef struct Walk {
  const Body *body;
  LoopBuilder *b;
  const FourierVariant *variant;
  Value at[FOURIER_RANK];
  int open_loops;
} Walk;

/* Opens a loop over the task's part of an axis. */
static void enter_on_cpu(Walk *walk, int axis) {
  LoopBuilder *b = walk->b;
  Value block = walk->body->parameters[axis], extent = walk->body->extents[axis];
  Value first = loop_mul(b, walk->body->group_id[FOURIER_ALONG - axis], block);
  Value step = loop_int(axis == FOURIER_ALONG ? walk->variant->lanes / 2 : 1);
  walk->at[axis] = loop_for(b, first, loop_min(b, loop_add(b, first, block), extent), step);
  if (axis == FOURIER_ALONG)
    walk->at[axis] = loop_min(b, walk->at[axis], loop_sub(b, extent, step));
  walk->open_loops++;
}

/* Each item takes one position at a time. */
static void enter_on_gpu(Walk *walk) {
  LoopBuilder *b = walk->b;
  int size = gpu_group_size(walk->body->target);
  loop_require_group_size(b, size, 1, 1);
  Value first = loop_fma(b, loop_group_id(b, 0), loop_int(size), loop_local_id(b, 0));
  Value flat = loop_for(b, first, body_size(walk->body, fusion_all_axes(walk->body->fusion)),
                        loop_mul(b, loop_group_count(b, 0), loop_int(size)));
  for (int axis = FOURIER_ALONG; axis > FOURIER_BATCH; axis--) {
    walk->at[axis] = loop_rem(b, flat, walk->body->extents[axis]);
    flat = loop_div(b, flat, walk->body->extents[axis]);
  }
  walk->at[FOURIER_BATCH] = flat;
  walk->open_loops++;
}

static Walk walk_begin(const Body *body, const FourierVariant *variant) {
  Walk walk = {body, body->b, variant};
  if (body->target->kind == TARGET_GPU) enter_on_gpu(&walk);
  for (int axis = 0; axis < FOURIER_RANK && body->target->kind == TARGET_CPU; axis++)
    enter_on_cpu(&walk, axis);
  return walk;
}

static void walk_end(const Walk *walk) {
  for (int i = 0; i < walk->open_loops; i++)
    loop_end(walk->b);
}

/* These two count in complex numbers. */
static Value load(const Walk *walk, int access, Value index, int lanes) {
  return loop_load(walk->b, walk->body->bases[access], loop_mul(walk->b, index, loop_int(2)),
                   lanes);
}

static void store(const Walk *walk, Value index, Value x) {
  loop_store(walk->b, walk->body->bases[FOURIER_TARGET], loop_mul(walk->b, index, loop_int(2)), x);
}

static Value repeated(LoopBuilder *b, Value pair, int lanes) {
  int picks[LOOP_MAX_LANES];
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lane % 2;
  return loop_shuffle(b, pair, pair, picks, lanes);
}

/* Stores the first number of each vector, then the second of each, and so on. */
static void store_transposed(const Walk *walk, Value start, Value *x) {
  LoopBuilder *b = walk->b;
  int radix = walk->variant->radix, count = walk->variant->lanes / 2;
  int run = x[0].type == TYPE_F32 && radix % count == 0 ? count : 1;
  for (int k = 0; run > 1 && k < radix; k++)
    x[k] = loop_bitcast(b, x[k], TYPE_F64);
  for (int k = 0; run > 1 && k < radix; k += run)
    shuffle_transpose(b, x + k);
  for (int j = 0; j < count; j++)
    for (int k = 0; k < radix; k += run)
      store(walk, loop_add(b, start, loop_int(j * radix + k)),
            run > 1 ? loop_bitcast(b, x[k + j], TYPE_F32) : loop_slice(b, x[k], 2 * j, 2));
}

static void emit_stage(Body *body, const void *opaque) {
  const FourierVariant *variant = opaque;
  Walk walk = walk_begin(body, variant);
  LoopBuilder *b = body->b;
  int lanes = variant->lanes, rest_axis = variant->is_first ? FOURIER_ALONG : FOURIER_LINES;
  Value rest = body->extents[rest_axis], j = walk.at[rest_axis], radix = loop_int(variant->radix);
  Value done = variant->is_first ? loop_int(1) : body->extents[FOURIER_ALONG];
  Value span = loop_mul(b, rest, done), line = loop_mul(b, j, done), x[BUTTERFLY_MOST_RADIX];
  Value start = loop_fma(b, walk.at[FOURIER_BATCH], loop_mul(b, span, radix),
                         variant->is_first ? loop_int(0) : walk.at[FOURIER_ALONG]);
  for (int i = 0; i < variant->radix; i++)
    x[i] = load(&walk, FOURIER_SOURCE, loop_fma(b, span, loop_int(i), loop_add(b, start, line)),
                lanes);
  butterfly_transform(b, x, variant->radix, variant->is_inverse);
  for (int k = 1; k < variant->radix && body->fusion->access_count > FOURIER_TWIDDLES; k++) {
    Value roots = load(&walk, FOURIER_TWIDDLES, loop_fma(b, rest, loop_int(k - 1), j),
                       variant->is_first ? lanes : 2);
    x[k] = butterfly_multiply(b, x[k], variant->is_first ? roots : repeated(b, roots, lanes));
  }
  start = loop_fma(b, line, radix, start);
  if (variant->is_first) store_transposed(&walk, start, x);
  for (int k = 0; k < variant->radix && !variant->is_first; k++)
    store(&walk, loop_fma(b, done, loop_int(k), start), x[k]);
  walk_end(&walk);
}

static void emit_twiddles(Body *body, const void *opaque) {
  const FourierVariant *variant = opaque;
  Walk walk = walk_begin(body, variant);
  LoopBuilder *b = body->b;
  Value rest = body->extents[FOURIER_ALONG], line = walk.at[FOURIER_LINES];
  Value j = loop_add(b, loop_convert(b, walk.at[FOURIER_ALONG], TYPE_I32),
                     loop_shift_right(b, loop_ramp(b, TYPE_I32, variant->lanes), loop_int(1)));
  Value steps = loop_mul(b, j, loop_convert(b, loop_add(b, line, loop_int(1)), TYPE_I32));
  Value n = loop_fma(b, body->extents[FOURIER_LINES], rest, rest);
  store(&walk, loop_fma(b, line, rest, walk.at[FOURIER_ALONG]),
        butterfly_roots(b, body->fusion->accesses[0].dtype, steps, n, variant->is_inverse));
  walk_end(&walk);
}

static void emit_untangle(Body *body, const void *opaque) {
  const FourierVariant *variant = opaque;
  Walk walk = walk_begin(body, variant);
  LoopBuilder *b = body->b;
  int lanes = variant->lanes;
  Value half = loop_fma(b, body->extents[FOURIER_ALONG], loop_int(2), loop_int(variant->is_odd));
  Value row = loop_mul(b, walk.at[FOURIER_BATCH], half);
  Value k = loop_add(b, walk.at[FOURIER_ALONG], loop_int(1));
  Value opposite = loop_sub(b, loop_sub(b, half, k), loop_int(lanes / 2 - 1));
  Value x = load(&walk, FOURIER_SOURCE, loop_add(b, row, k), lanes);
  Value y = butterfly_mirror(b, load(&walk, FOURIER_SOURCE, loop_add(b, row, opposite), lanes));
  Value odd = butterfly_multiply(b, butterfly_turn(b, loop_sub(b, x, y), variant->is_inverse),
                                 load(&walk, FOURIER_TWIDDLES, k, lanes));
  Value even = loop_add(b, x, y), results[] = {loop_add(b, even, odd), loop_sub(b, even, odd)};
  for (int i = 0; i < 2 && !variant->is_inverse; i++)
    results[i] = loop_mul(b, results[i], loop_float(0.5));
  store(&walk, loop_add(b, row, opposite), butterfly_mirror(b, results[1]));
  store(&walk, loop_add(b, row, k), results[0]);

  loop_if(b, loop_equal(b, k, loop_int(1)));
  Value ends = load(&walk, FOURIER_SOURCE, row, 2),
        turned = loop_shuffle(b, ends, ends, (int[]){1, 0}, 2);
  store(&walk, row, loop_add(b, butterfly_mirror(b, ends), turned));
  loop_end(b);
  walk_end(&walk);
}

const Schedule fourier_stage = {"fourier", emit_stage};
const Schedule fourier_twiddles = {"fourier_twiddles", emit_twiddles};
const Schedule fourier_untangle = {"fourier_untangle", emit_untangle};
