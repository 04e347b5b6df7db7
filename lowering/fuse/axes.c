/* Reshapes a fusion's loop nest without changing what it computes. */
#include "lowering/fuse/fusion.h"

#include <string.h>

static void insert_entry(int64_t *entries, int at, int64_t value) {
  memmove(entries + at + 1, entries + at, (LT_MAX_RANK - 1 - at) * sizeof *entries);
  entries[at] = value;
}

static void remove_entry(int64_t *entries, int at) {
  memmove(entries + at, entries + at + 1, (LT_MAX_RANK - 1 - at) * sizeof *entries);
  entries[LT_MAX_RANK - 1] = 0;
}

void fusion_insert_axis(Fusion *fusion, int axis, int64_t extent) {
  uint32_t before = (1u << axis) - 1;
  fusion->inner = (fusion->inner & before) | (fusion->inner & ~before) << 1;
  fusion->rank++;
  insert_entry(fusion->extents, axis, extent);
  for (int i = 0; i < fusion->access_count; i++)
    insert_entry(fusion->accesses[i].strides, axis, 0);
}

void fusion_remove_axis(Fusion *fusion, int axis) {
  uint32_t before = (1u << axis) - 1;
  fusion->inner = (fusion->inner & before) | (fusion->inner >> 1 & ~before);
  fusion->rank--;
  remove_entry(fusion->extents, axis);
  for (int i = 0; i < fusion->access_count; i++)
    remove_entry(fusion->accesses[i].strides, axis);
}

void fusion_split_axis(Fusion *fusion, int axis, int64_t factor) {
  fusion_insert_axis(fusion, axis, fusion->extents[axis] / factor);
  fusion->extents[axis + 1] = factor;
  fusion->inner |= (uint32_t)axis_in(fusion->inner, axis + 1) << axis;
  for (int i = 0; i < fusion->access_count; i++)
    fusion->accesses[i].strides[axis] = fusion->accesses[i].strides[axis + 1] * factor;
}

void fusion_reverse_axis(Fusion *fusion, int axis) {
  for (Access *access = fusion->accesses; access < fusion->accesses + fusion->access_count;
       access++) {
    access->offset += access->strides[axis] * (fusion->extents[axis] - 1);
    access->strides[axis] *= -1;
  }
}

static void swap_entries(int64_t *entries, int i, int k) {
  int64_t entry = entries[i];
  entries[i] = entries[k];
  entries[k] = entry;
}

void fusion_swap_axes(Fusion *fusion, int first, int second) {
  swap_entries(fusion->extents, first, second);
  for (int i = 0; i < fusion->access_count; i++)
    swap_entries(fusion->accesses[i].strides, first, second);
}

static bool joins_next(const Fusion *fusion, int axis) {
  if (axis_in(fusion->inner, axis) != axis_in(fusion->inner, axis + 1)) return false;
  for (int i = 0; i < fusion->access_count; i++) {
    const int64_t *strides = fusion->accesses[i].strides;
    if (strides[axis] != strides[axis + 1] * fusion->extents[axis + 1]) return false;
  }
  return true;
}

void fusion_coalesce(Fusion *fusion) {
  for (int axis = fusion->rank - 1; axis >= 0; axis--) {
    if (fusion->extents[axis] != 1) {
      if (axis + 1 == fusion->rank || !joins_next(fusion, axis)) continue;
      fusion->extents[axis + 1] *= fusion->extents[axis];
    }
    fusion_remove_axis(fusion, axis);
  }
}
