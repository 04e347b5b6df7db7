/* The decoded factor of a contraction, and the two fusions that store it and then load it. */
#pragma once

#include "lowering/fuse/fusion.h"

typedef struct Source {
  const Fusion *fusion;
  int side, expr;
  const bool *needs; /* for each expression */
  uint32_t axes;
} Source;

Source source_of(Arena *arena, const Fusion *fusion);

/* It is contiguous the same way as the codes. */
Access source_dense_access(const Source *source, int32_t buffer);

Fusion source_storing_map(Arena *arena, const Source *source, const Access *stored);
Fusion source_loading_product(Arena *arena, const Source *source, const Access *stored);
