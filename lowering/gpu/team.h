/* Teams: the items of a work-group that share one row of a reduction or a scan.
 *
 * If memory is dense along the rows, a team's items are neighbours. If it is dense across them,
 * neighbours belong to neighbouring teams. A team's size is a kernel argument. */
#pragma once

#include "lowering/gpu/grid.h"

typedef struct TeamShape {
  bool is_across;
  int log2_size;
  int64_t rows_per_task;
  uint32_t literal_axes;
} TeamShape;

/* Orders the fusion's axes, and sizes teams so that an item has about `positions` of its row. */
TeamShape team_choose(const Target *target, Fusion *fusion, int64_t positions);

typedef struct Team {
  Value log2_size;
  Value size, count; /* its items, and the teams in a group */
  Value number;      /* which of those it is */
  Value member;      /* which of its items this is */
  Value spacing;     /* from one of its items to the next, in the group */
} Team;

Team team_join(const Grid *grid, bool is_across, Value log2_size);

/* A team with no row left still has barriers to reach, so it is given the last row again. */
typedef struct TeamRow {
  Value index, is_real;
} TeamRow;

/* Opens the loop over tasks. */
TeamRow team_for_rows(const Grid *grid, const Team *team, Value rows);

/* Every item of the group must call these. `shared` has a place for each, and is free afterwards.
 */

/* The combination of all the members' values, in a fixed order. It needs
 * grid_number_by_subgroups. */
Value team_combine(const Grid *grid, const Team *team, Shared shared, Prim combiner, Value value);

typedef struct TeamScan {
  Value running; /* up to this member, included */
  Value total;
} TeamScan;

TeamScan team_scan(const Grid *grid, const Team *team, Shared shared, Prim combiner, Value value);
