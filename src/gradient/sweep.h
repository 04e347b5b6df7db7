/* Reverse-mode differentiation: a sweep over a trace, from its results back to its leaves.
 *
 * Each entry that has a cotangent adds to those of its operands, by the rule of its primitive or of
 * its call. A complex tensor is its real parts here, which gives PyTorch's convention. The sweep
 * records ops like any other code, so an outer tape or a capture sees it. */
#pragma once

#include "executor/retrace.h"
#include "ops/rule.h"

/* Some elements of a cotangent. The rest are 0. */
typedef struct Piece {
  struct Piece *next;
  Node *values; /* of the layout's shape */
  Layout layout;
} Piece;

/* A sum, of which either part may be NULL. */
typedef struct Cotangent {
  Node *whole;
  Piece *pieces;
} Cotangent;

typedef struct Sweep {
  Retrace values;
  Cotangent *cotangents; /* by place */
} Sweep;

/* Zero-initialise, and end it even if this fails. */
lt_status sweep_begin(Sweep *sweep, const Trace *trace);
lt_status sweep_run(Sweep *sweep, Thread *thread);
void sweep_end(Sweep *sweep);

/* The rest are for use inside an op's frame. Those with a bool return false on failure, and those
 * that are given NULL fail and keep the error. */

static inline const TapeEntry *sweep_entry(const Sweep *sweep, int32_t place) {
  return &sweep->values.trace->entries[place];
}

static inline bool sweep_varies(const Sweep *sweep, int32_t place) {
  return place != NO_PLACE && sweep_entry(sweep, place)->is_varying;
}

lt_tensor *sweep_value(const Sweep *sweep, int32_t place);

/* Adds a term with the size of the value at `place`, or a piece, whose elements do not overlap. */
bool cotangent_add(Sweep *sweep, int32_t place, lt_tensor *term);
bool cotangent_add_piece(Sweep *sweep, int32_t place, const Layout *layout, lt_tensor *values);

static inline bool cotangent_exists(const Sweep *sweep, int32_t place) {
  return place != NO_PLACE && (sweep->cotangents[place].whole || sweep->cotangents[place].pieces);
}

/* Removes the sum so far, and returns it in the dtype and shape of the value. */
lt_tensor *cotangent_take(Sweep *sweep, int32_t place);

/* The same as a port sees it. It is zeros if there is none. */
lt_tensor *cotangent_take_as(Sweep *sweep, int32_t place, const Port *port);

/* Adds a term that a port sees. It is summed over the axes along which the port was broadcast. */
bool cotangent_add_as(Sweep *sweep, int32_t place, const Port *port, lt_tensor *term);

void cotangent_clear(Cotangent *cotangent);

/* The rules of the primitives, by class. `cotangent` is that of the entry at `place`. */
bool pull_elementwise(Sweep *sweep, int32_t place, lt_tensor *cotangent);
bool pull_movement(Sweep *sweep, int32_t place, lt_tensor *cotangent);
bool pull_along_axes(Sweep *sweep, int32_t place, lt_tensor *cotangent);

/* Adds a * b, or with no `b` just `a`, to the cotangent of what the view at `place` reads. Both
 * have the view's shape. */
bool pull_through_view(Sweep *sweep, int32_t place, lt_tensor *a, lt_tensor *b);
