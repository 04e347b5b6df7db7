/* What the ways of walking rows share: one after another, in bands, or in flights. */
#pragma once

#include "lowering/cpu/nest.h"
#include "lowering/schedule/passes.h"

enum { ROWS_MOST_KEPT_VALUES = 2 };

typedef struct Kept {
  int expr, pass; /* what is kept, and the pass that computes it */
  Value array;
} Kept;

typedef struct Rows {
  const Body *body;
  const NestVariant *variant;
  Passes passes;
  bool *is_cheap; /* for each pass: the latency of its totals would bound it */
  Kept kept[ROWS_MOST_KEPT_VALUES];
  int kept_count;
  Value ahead;      /* from a row to the one that it prefetches */
  Value kept_start; /* of this row's values, in each array */
} Rows;

/* The running totals of a pass. Several sets of them hide the latency of combining. */
typedef struct Totals {
  int pass, sets, per_set;
  Variable *values;
} Totals;

Totals rows_start_totals(const Rows *rows, int pass);
int rows_total_expr(const Rows *rows, const Totals *totals, int i);
/* Combines the sets and their lanes, and puts the results in `row`. */
void rows_finish_totals(const Rows *rows, const Totals *totals, Point *row);

/* A trip takes a whole vector for each set of totals. This opens the loop over a line's trips. */
typedef struct Trips {
  Value first; /* the position at which this trip starts */
  Value end;   /* of the last one */
} Trips;

Trips rows_open_trips(const Rows *rows, const Totals *totals);
void rows_emit_trip(const Rows *rows, const Totals *totals, const Point *line, Value first);
void rows_emit_rest_of_line(const Rows *rows, const Totals *totals, const Point *line, Value first);

/* Takes a whole row through a pass, and puts its totals in `row`. */
void rows_emit_pass(const Rows *rows, int number, Point *row);

/* For several passes, and a row axis. */
void rows_emit_in_flights(Rows *rows);

/* For a single pass along a single inner axis, with no store but those of each row. */
void rows_emit_in_bands(const Rows *rows);
