/* Stockham's transform: a launch for each factor of the length, from one buffer to the next. A
 * stage splits what is left of the length into [radix, rest], and leaves [rest, radix]. */
#include "lowering/fourier/fourier.h"

#include "lowering/fourier/butterfly.h"
#include "lowering/fourier/kernels.h"
#include "lowering/gpu/launch.h"
#include "support/integers.h"

enum {
  NUMBERS_PER_TASK = 1 << 13,
  BEST_RADIX = 8, /* its values fit the registers, and its streams the ways of a cache */
  HIGHEST_GOOD_RADIX = 10,
};

typedef struct Transform {
  Planner *planner;
  int32_t node;
  bool is_inverse;
  int64_t batch, length, inner;
  Access current, target;
} Transform;

static Access temporary(const Transform *transform, int64_t numbers) {
  lt_dtype dtype = transform->target.dtype;
  return (Access){planner_temporary(transform->planner, 2 * numbers * dtype_bytes(dtype)), dtype};
}

static void launch(const Transform *transform, const Schedule *schedule, FourierVariant variant,
                   const int64_t *extents, Access *accesses, int access_count) {
  Planner *planner = transform->planner;
  const Target *target = planner->target;
  Expr label = {PRIM_CONSTANT, accesses->dtype, .access = NONE, .node = transform->node};
  Fusion fusion = {FUSION_MAP,
                   FOURIER_RANK,
                   .extents = {extents[0], extents[1], extents[2]},
                   .exprs = &label,
                   .accesses = accesses,
                   .expr_count = 1,
                   .access_count = access_count};
  variant.is_inverse = transform->is_inverse;
  variant.lanes = 2;
  LaunchShape shape = {schedule, &variant, sizeof variant};
  if (target->kind == TARGET_GPU) {
    gpu_launch(planner, &fusion, shape,
               divide_up(fusion_size(&fusion, fusion_all_axes(&fusion)), gpu_group_size(target)));
    return;
  }
  while (variant.lanes * dtype_bytes(accesses->dtype) < target->vector_bytes &&
         variant.lanes <= extents[FOURIER_ALONG] && variant.lanes < LOOP_MAX_LANES)
    variant.lanes *= 2;
  int64_t room = round_up(NUMBERS_PER_TASK / variant.radix, LOOP_MAX_LANES);
  for (int axis = FOURIER_ALONG; axis >= 0; axis--) {
    shape.parameters[axis] = min_i64(room, extents[axis]);
    shape.group_count[FOURIER_ALONG - axis] = divide_up(extents[axis], room);
    room = divide_up(room, extents[axis]);
  }
  shape.parameter_count = FOURIER_RANK;
  planner_launch(planner, &fusion, &shape);
}

static Access make_twiddles(const Transform *transform, int radix, int64_t rest) {
  Access table = temporary(transform, (radix - 1) * rest);
  launch(transform, &fourier_twiddles, (FourierVariant){BEST_RADIX},
         (int64_t[]){1, radix - 1, rest}, &table, 1);
  return table;
}

/* Moves the values on to the next buffer. `twiddles` may be NULL. */
static void pass(Transform *transform, const Schedule *schedule, FourierVariant variant,
                 const int64_t *extents, const Access *twiddles, bool is_last) {
  int64_t numbers = transform->batch * transform->length * transform->inner;
  Access accesses[] = {is_last ? transform->target : temporary(transform, numbers),
                       transform->current, twiddles ? *twiddles : (Access){0}};
  launch(transform, schedule, variant, extents, accesses, FOURIER_TWIDDLES + (twiddles != NULL));
  transform->current = accesses[FOURIER_TARGET];
}

static int choose_radix(int64_t n) {
  if (n <= BUTTERFLY_MOST_RADIX) return (int)n;
  if (n == BUTTERFLY_MOST_RADIX * BUTTERFLY_MOST_RADIX) return BUTTERFLY_MOST_RADIX;
  if (n % BEST_RADIX == 0 && n % 5) return BEST_RADIX;
  for (int radix = HIGHEST_GOOD_RADIX; radix > 1; radix--)
    if (n % radix == 0) return radix;
  int prime = HIGHEST_GOOD_RADIX + 1;
  while (n % prime)
    prime++;
  return prime;
}

static void run_stages(Transform *transform, bool are_last) {
  for (int64_t rest = transform->length, done = transform->inner; rest > 1;) {
    FourierVariant variant = {choose_radix(rest), .is_first = done == 1};
    rest /= variant.radix;
    Access twiddles = rest > 1 ? make_twiddles(transform, variant.radix, rest) : (Access){0};
    int64_t extents[] = {transform->batch, done == 1 ? 1 : rest, done == 1 ? rest : done};
    pass(transform, &fourier_stage, variant, extents, rest > 1 ? &twiddles : NULL,
         are_last && rest == 1);
    done *= variant.radix;
  }
}

static void untangle(Transform *transform, bool is_last) {
  Access twiddles = make_twiddles(transform, 2, transform->length);
  pass(transform, &fourier_untangle, (FourierVariant){1, .is_odd = transform->length % 2 != 0},
       (int64_t[]){transform->batch, 1, transform->length / 2}, &twiddles, is_last);
}

/* Where the operand is in row-major order, once it is. */
static Access stored_operand(const Transform *transform, const Fusion *fusion,
                             void (*schedule_map)(Planner *, const Fusion *)) {
  Arena *arena = transform->planner->arena;
  Fusion map = fusion_compact(arena, fusion);
  int16_t operand = map.exprs[map.stores[0].value].operands[0];
  Access dense = map.accesses[map.stores[0].access];
  if (map.exprs[operand].prim == PRIM_INPUT) {
    const Access *source = &map.accesses[map.exprs[operand].access];
    dense.buffer = source->buffer;
    dense.offset = source->offset;
    if (access_equal(source, &dense)) return (Access){dense.buffer, dense.dtype, dense.offset};
  }
  Access copy = temporary(transform, transform->batch * transform->length * transform->inner);
  dense.buffer = copy.buffer;
  dense.offset = map.store_count = 0;
  fusion_add_store(arena, &map, &dense, operand);
  map.kind = FUSION_MAP;
  map.inner = 0;
  map = fusion_compact(arena, &map);
  fusion_coalesce(&map);
  schedule_map(transform->planner, &map);
  return copy;
}

void fourier_schedule(Planner *planner, const Fusion *fusion,
                      void (*schedule_map)(Planner *, const Fusion *)) {
  int32_t index = fusion->accesses[fusion->stores[0].access].buffer;
  const GraphNode *node = &planner->graph->nodes[index];
  Transform transform = {
      planner,        index,          node->attribute & DFT_INVERSE, node->shape[0],
      node->shape[1], node->shape[2], .target = {index, node->dtype}};
  bool is_real = node->attribute & DFT_REAL;
  transform.current = stored_operand(&transform, fusion, schedule_map);
  if (is_real && transform.is_inverse) untangle(&transform, false);
  run_stages(&transform, !is_real || transform.is_inverse);
  if (is_real && !transform.is_inverse) untangle(&transform, true);
}
