/* Weighs the memory that a fusion takes and frees, so that moving it can be refused. */
#include "lowering/fuse/fuser.h"

int64_t fuser_bytes(const Fuser *fuser, int32_t index) {
  const int64_t beyond_any_memory = INT64_C(1) << 48; /* and low enough for sums not to overflow */
  return min_i64(graph_bytes(&fuser->graph->nodes[index]), beyond_any_memory);
}

int64_t fuser_stored_bytes(const Fuser *fuser, const Fusion *fusion) {
  int64_t bytes = 0;
  for (int i = 0; i < fusion->store_count; i++)
    bytes += fuser_bytes(fuser, fusion->accesses[fusion->stores[i].access].buffer);
  return bytes;
}

static bool is_first_load(const Fuser *fuser, const Fusion *fusion, int expr) {
  for (int earlier = 0; earlier < expr; earlier++)
    if (fuser_loaded_by(fuser, fusion, earlier) == fuser_loaded_by(fuser, fusion, expr))
      return false;
  return true;
}

int64_t fuser_growth(const Fuser *fuser, const Fusion *fusion, int32_t root) {
  int64_t bytes = fuser_stored_bytes(fuser, fusion);
  for (int i = 0; i < fusion->expr_count; i++) {
    const NodeState *source = fuser_loaded_by(fuser, fusion, i);
    if (source && source->producer && source->last_reader <= root &&
        is_first_load(fuser, fusion, i))
      bytes -= fuser_bytes(fuser, fusion->accesses[fusion->exprs[i].access].buffer);
  }
  return bytes;
}
