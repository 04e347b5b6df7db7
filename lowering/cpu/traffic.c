/* Counts the bytes that a fusion moves, against the sizes of the caches. */
#include "lowering/cpu/traffic.h"

#include "support/integers.h"

enum { LOOKAHEAD_BYTES = 4096 };

/* The bytes that an access covers in order, with no gap to speak of. Windows overlap. */
static int64_t unbroken_bytes(const Fusion *fusion, const Access *access, int vector_axis) {
  int64_t run = access->strides[vector_axis];
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (access->strides[axis] <= 0 || access->strides[axis] > run + run / 8) break;
    run += access->strides[axis] * (fusion->extents[axis] - 1);
  }
  return run * dtype_bytes(access->dtype);
}

/* It wastes what it fetches past the end of a run, and gains nothing on data in the core's cache.
 */
int64_t traffic_lookahead(const Target *target, const Fusion *fusion, int vector_axis) {
  int64_t bytes = 0;
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++) {
    if (access->buffer == NONE || !nest_passes_over(fusion, access, vector_axis)) continue;
    if (unbroken_bytes(fusion, access, vector_axis) < 4 * LOOKAHEAD_BYTES) return 0;
    bytes += fusion_size(fusion, fusion_all_axes(fusion)) * dtype_bytes(access->dtype);
  }
  return bytes > target->cache_bytes[1] / 2 ? LOOKAHEAD_BYTES : 0;
}

static int32_t owner_of(const Planner *planner, const Access *access) {
  return access->buffer == NONE ? NONE : planner->buffers[access->buffer].owner;
}

/* On Intel's cores, a vector gather among streamed stores takes several times as long. */
static bool gathers_elements(const Fusion *fusion) {
  for (const Expr *expr = fusion->exprs; expr < fusion->exprs + fusion->expr_count; expr++)
    if (expr->prim == PRIM_GATHER && fusion->rank > 0 &&
        fusion->accesses[expr->access].strides[fusion->rank - 1] != 1)
      return true;
  return false;
}

/* A plain store first fetches its line. That is wasted unless the line was just loaded, or will
 * still be in a cache when it is next read. */
NestVariant traffic_weigh(const Planner *planner, const Fusion *fusion) {
  int64_t bytes = 0;
  bool is_in_place = fusion->kind == FUSION_SCATTER, stores_much = fusion_stores_positions(fusion);
  for (const Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++) {
    const Access *first = fusion->accesses;
    while (owner_of(planner, first) != owner_of(planner, access))
      first++;
    is_in_place |= first->buffer != access->buffer;
    if (first == access && access->buffer != NONE)
      bytes += min_i64(fusion_size(fusion, access_axes(access)) * dtype_bytes(access->dtype),
                       planner->buffers[access->buffer].bytes);
  }
  const int64_t *caches = planner->target->cache_bytes;
  int64_t room = max_i64(caches[1], caches[2]);
  /* A product's matrix is usually one of a model's weights, which push each other out though each
   * would fit. The rest of the graph is not asked, as the variant decides the order of a sum. */
  bool is_evicted = bytes >= caches[1] && fusion->kind == FUSION_CONTRACT;
  /* AMD's last cache still holds most of what just outgrows it, and the cores that share one have
   * a single narrow link for their writes to memory. */
  int64_t room_for_stores = planner->target->is_intel ? room : room + room / 4;
  return (NestVariant){.exceeds_caches = bytes >= room || (is_evicted && !stores_much),
                       .streams = bytes >= room_for_stores && stores_much && !is_in_place &&
                                  !gathers_elements(fusion)};
}
