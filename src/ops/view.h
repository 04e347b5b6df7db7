/* The steps from which lowerings build views. Those on tensors pass NULL on. */
#pragma once

#include "ops/arguments.h"

/* Adds a last axis, unless the layout is full. */
bool view_append_axis(Layout *layout, int64_t extent, int64_t stride);

/* Keeps `count` positions of an axis, `step` apart from `start`, all of which exist. */
void view_narrow_axis(Layout *layout, int axis, int64_t start, int64_t count, int64_t step);

/* The same for Python's start:stop:step. */
bool view_slice_axis(Layout *layout, int axis, int64_t start, int64_t stop, int64_t step);

/* Counts a negative index from the end. */
bool view_check_index(int64_t *index, int64_t extent);

/* Moves axis i of `x` to axis places[i] of `rank`. An axis that receives none has extent 1, and one
 * that receives several, of one extent, runs along their diagonal. */
lt_tensor *view_place(lt_tensor *x, const int *places, int rank);

/* A new axis of extent 1, at this place in the result. */
lt_tensor *view_insert_axis(lt_tensor *x, int64_t axis);

/* Position 0 of each axis in the mask. */
lt_tensor *view_drop_axes(lt_tensor *x, unsigned mask);

lt_tensor *view_range(lt_tensor *x, int64_t axis, int64_t start, int64_t count);

/* These two copy where no view fits. */
lt_tensor *view_flatten(lt_tensor *x);
lt_tensor *view_split_axis(lt_tensor *x, int axis, int64_t outer, int64_t inner);
