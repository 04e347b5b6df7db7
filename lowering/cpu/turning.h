/* Turning: transposing an access that is dense across the vector axis, into a private array in
 * which it is dense along it. The axis in which it was dense is the across axis.
 *
 * A task transposes its whole block of each such load before its loops, and of each such store
 * after them. So both the transposing and the loops move through memory in long runs. */
#pragma once

#include "lowering/cpu/nest.h"

/* The longest side of a block. A square of floats takes a quarter of a 1 MB cache. */
enum { TURNING_SIDE = 256 };

typedef struct Turning {
  Body body; /* like the original, but with the arrays in place of the accesses that they hold */
  const Body *original;
  const NestVariant *variant;
  const Point *point;
  Range columns, across;
  Value *arrays; /* for each access; it does not exist for one that is not turned */
} Turning;

/* Whether this access can be turned, and needs to be. */
bool turning_takes(const Fusion *fusion, int access, int vector_axis, int across_axis);

/* Whether the rows of a map are short, and lie end to end once its loads are turned. Vectors then
 * run on from one row into the next. */
bool turning_joins_rows(const Fusion *fusion, int vector_axis, int across_axis);

/* Transposes the loads. `point` has every index but those of the two axes. With no across axis,
 * nothing is turned. */
Turning turning_begin(const Body *body, const NestVariant *variant, const Point *point,
                      Range columns, Range across);

/* Transposes the stores back. */
void turning_end(const Turning *turning);
