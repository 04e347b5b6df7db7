/* The loop nest that the general CPU schedules share.
 *
 * A task takes a block of the vector axis (if that is outer), a block of the row axis, and a range
 * of the other outer axes taken as one. Those are the three dimensions of its group id. */
#pragma once

#include "lowering/schedule/body.h"

typedef struct NestVariant {
  int32_t vector_axis, lanes;
  int32_t row_axis;           /* the outer axis that gets the next loop out, or NONE */
  int32_t unroll;             /* how many vectors a trip takes: along an inner axis, or widened */
  int32_t masks_every_vector; /* one copy of the body serves both the whole vectors and the tail */
  int32_t exceeds_caches;     /* its data must come from memory, so it is read as streams.h says */
  int32_t streams;            /* its stores bypass the caches */
  int32_t across_axis;        /* see turning.h; NONE if nothing is turned */
  int32_t joins_rows;         /* see turning_joins_rows */
  int32_t chunk_axis;         /* the inner axis of which a sweep over columns takes a chunk */
} NestVariant;

typedef enum NestParameter {
  NEST_VECTOR_BLOCK,
  NEST_ROW_BLOCK,
  NEST_REST_BLOCK,
  NEST_INNER_CHUNK, /* how many rows the columns schedule takes in one sweep */
  NEST_LOOKAHEAD,   /* in bytes, for nest_look_ahead; 0 where that would not pay */
  NEST_PARAMETER_COUNT
} NestParameter;

/* Of a cache line. */
enum { LINE_BYTES = 64 };

/* The most columns of one task. Their totals stay in the first-level cache. */
enum { NEST_WIDEST_COLUMNS = 4096 };

/* A page of floats: long enough for a prefetcher to follow. */
enum { NEST_LONG_RUN = 1024 };

extern const Schedule cpu_elementwise, cpu_transpose, cpu_interleave, cpu_rows, cpu_columns;

typedef struct Range {
  Value begin, end;
} Range;

/* This task's share of `extent`, along one dimension of the group id. */
Range nest_block(const Body *body, NestParameter block, Value extent);

/* As body_hoist, for all that the stores need. */
void nest_hoist_stores(const Body *body, Point *point);

/* The outer axes that are neither the vector axis nor the row axis. */
uint32_t nest_rest_axes(const Fusion *fusion, const NestVariant *variant);

/* Opens the loop over those axes, and hoists what it can. loop_end closes it. */
Point nest_open_rest(const Body *body, const NestVariant *variant);

/* Opens that loop and the one over the row axis. */
Point nest_open_rows(const Body *body, const NestVariant *variant);
void nest_close_rows(const Body *body, const NestVariant *variant);

/* Opens a loop over the whole of each of these axes, and hoists `exprs` in each. */
Point nest_open_axes(const Body *body, const Point *parent, uint32_t axes, const int16_t *exprs,
                     int count);
void nest_close_axes(const Body *body, uint32_t axes);

/* Whether a sweep had better have one copy of the body, with masks, than two. */
bool nest_masks_every_vector(const Target *target, const Fusion *fusion);

/* Whether the body has a long chain of dependent steps, as an exponential is. */
bool nest_waits_for_latency(const Fusion *fusion);

/* Twice the lanes for such a body, where they exist. The halves then hide each other's latency. */
int nest_interleaved_lanes(const Fusion *fusion, int lanes);

/* Whether it has just one such chain, so that even those halves leave a core waiting. */
bool nest_suits_pairs(const Fusion *fusion);

/* Opens a loop over the range's whole pairs of neighbouring vectors. Returns where they end. */
Value nest_open_pairs(const Body *body, const NestVariant *variant, const Point *parent,
                      Range range, Point *pair);

/* As body_hoist at two points, whose instructions take turns. */
void nest_hoist_pair(const Body *body, Point *pair, const int16_t *exprs, int count);
/* The same for all that the stores need. */
void nest_hoist_stores_of_pair(const Body *body, Point *pair);

/* Walks a range of the vector axis. The C loop's body runs once for each copy that is emitted:
 *
 *   for (Sweep sweep = sweep_over(body, variant, &row, range); sweep_next(&sweep);)
 *     body_emit_stores(body, &sweep.point, false);
 */
typedef struct Sweep {
  const Body *body;
  const NestVariant *variant;
  const Point *parent;
  Range range;
  enum { SWEEP_NEW, SWEEP_WHOLE_VECTORS, SWEEP_TAIL } part;
  Point point;
} Sweep;

Sweep sweep_over(const Body *body, const NestVariant *variant, const Point *parent, Range range);
bool sweep_next(Sweep *sweep);

/* Prefetches what this point will load, and store through the caches, `steps` along `axis`. */
void nest_prefetch(const Body *body, const Point *point, int axis, Value steps);

/* Whether a nest passes over this access just once, in whole vectors: of its elements, or of pairs,
 * as for a part of complex numbers. */
bool nest_passes_over(const Fusion *fusion, const Access *access, int vector_axis);

/* Prefetches further on in each such access. The hardware does not, across the end of a page. */
void nest_look_ahead(const Body *body, const Point *point);

/* Where the last whole run of `step` positions in the range ends. `step` is a power of two. */
Value range_whole_end(LoopBuilder *b, Range range, int step);
