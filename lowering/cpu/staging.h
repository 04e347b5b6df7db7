/* Accesses that run across the vector axis, turned to run along it in private arrays.
 *
 * A task transposes its whole block of each such load before its loops, and of each such store
 * after them. So both the transposing and the loops move through memory in long runs. */
#pragma once

#include "lowering/cpu/nest.h"

/* The longest side of a block. A square of floats takes a quarter of a 1 MB cache. */
enum { STAGING_SIDE = 256 };

typedef struct Staging {
  Body body; /* like the original, but with the arrays in place of the accesses that they hold */
  const Body *original;
  const NestVariant *variant;
  const Point *point;
  Range columns, across;
  Value *arrays; /* for each access */
} Staging;

bool staging_takes(const Fusion *fusion, int access, int vector_axis, int across_axis);

/* `point` has every index but those of the two axes. With no across axis, nothing is staged. */
Staging staging_begin(const Body *body, const NestVariant *variant, const Point *point,
                      Range columns, Range across);
void staging_end(const Staging *staging);
