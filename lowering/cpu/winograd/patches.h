/* The patches of one task: where each is, and which of them need each point.
 *
 * Along an axis that the side does not divide, the last few patches are *short*: they have one
 * output fewer. Only a patch's last output takes the point at infinity, so a short one is spared
 * that product. A task sorts its patches so that those that need a point are neighbours. */
#pragma once

#include "lowering/cpu/winograd/kernels.h"

typedef struct Patches {
  const Body *body;
  const WinogradVariant *variant;
  Point group;
  Value dilations[DIRECTIONS];
  Value count;
  Value records, order; /* private arrays */
  Value starts;         /* of each kind of patch, in that order */
} Patches;

/* Lists the task's share. */
Patches patches_list(const Body *body, const WinogradVariant *variant);

Range patches_of_point(const Patches *patches, Value point);

typedef struct Patch {
  Value number;            /* in the task's order */
  Point corner;            /* of the output */
  Value sides[DIRECTIONS]; /* its outputs, which are a dilation apart */
} Patch;

/* Opens the loop over them. */
Patch patches_open(const Patches *patches);

/* Opens the loop over a patch's outputs in one direction, and moves `pixel` along with it. */
Value patches_open_outputs(const Patches *patches, const Patch *patch, int direction, Point *pixel);

/* How far the next patch mostly is, along the last pixel axis. */
Value patches_distance(const Patches *patches);
