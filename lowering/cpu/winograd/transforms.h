/* Winograd's minimal filtering along one or two axes: from inputs and taps to points, and from
 * the sums of their products back. */
#pragma once

#include "lowering/loop/builder.h"

enum { WINOGRAD_SHORT_SPAN = 4, WINOGRAD_LONG_SPAN = 6 };

/* F(side, taps): that many outputs of a filter with that many taps. */
typedef struct Filtering {
  int32_t side, taps;
} Filtering;

/* The inputs that it reads, and the multiplications that it takes. */
static inline int winograd_span(Filtering filtering) {
  return filtering.side + filtering.taps - 1;
}

enum { DOWN, ACROSS, DIRECTIONS };

/* A method of one axis has F(1, 1) down. */
typedef struct Method {
  Filtering along[DIRECTIONS];
} Method;

static inline bool winograd_is_flat(Method method) {
  return method.along[DOWN].taps == 1;
}

static inline int winograd_first_direction(Method method) {
  return winograd_is_flat(method) ? ACROSS : DOWN;
}

static inline int64_t winograd_points(Method method) {
  return (int64_t)winograd_span(method.along[DOWN]) * winograd_span(method.along[ACROSS]);
}

/* Points are numbered row by row. The last row and column are those at infinity. */
static inline Value winograd_is_last_column(LoopBuilder *b, Method method, Value point) {
  int width = winograd_span(method.along[ACROSS]);
  return loop_equal(b, loop_rem(b, point, loop_int(width)), loop_int(width - 1));
}

/* From a patch of the input, or from a filter, to points; and from their sums to a patch of the
 * output. The gradient of a weight takes the transposes of the last two, for three taps. */
typedef enum TransformKind {
  TRANSFORM_FROM_INPUTS,
  TRANSFORM_FROM_TAPS,
  TRANSFORM_TO_OUTPUTS,
  TRANSFORM_FROM_OUTPUTS,
  TRANSFORM_TO_TAPS,
} TransformKind;

/* A rectangle of vectors in memory. All but the first line of fields may be left out. */
typedef struct Grid {
  Value corner, steps[DIRECTIONS];
  Value count; /* of the lanes of each */
  /* Of a source. Past its last row or column, taps and outputs are zero, and the rest repeat. */
  Value lasts[DIRECTIONS];
  Value ahead; /* how far past each vector to prefetch */
} Grid;

void winograd_transform(LoopBuilder *b, TransformKind kind, Method method, int lanes,
                        const Grid *from, const Grid *to);

/* A vector for each point, `pitch` apart. */
static inline Grid winograd_grid_of_points(LoopBuilder *b, Method method, Value first,
                                           Value pitch) {
  return (Grid){first, {loop_mul(b, pitch, loop_int(winograd_span(method.along[ACROSS]))), pitch}};
}
