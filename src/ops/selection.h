/* Elements that are picked by tensors of indices, to be read or written. */
#pragma once

#include "ops/formula.h"

/* Position i is element layout(i) + offsets[i] of a tensor in row-major order. */
typedef struct Selection {
  Layout layout;
  lt_tensor *offsets; /* they broadcast to the layout's shape; NULL after a failure */
} Selection;

typedef enum SelectionUse { FOR_READING = 0, FOR_WRITING = FAULT_GIVES_MINUS_ONE } SelectionUse;

/* The offsets of `indices` along an axis. One that is out of range is an error of execution. It
 * reads the first position, or gives a negative offset and so writes nothing. */
lt_tensor *selection_offsets(lt_tensor *indices, int64_t extent, int64_t stride, SelectionUse use);

/* The offsets along two axes together. */
lt_tensor *selection_add_offsets(lt_tensor *a, lt_tensor *b, SelectionUse use);

lt_tensor *selection_read(lt_tensor *x, Selection selection);

/* A copy of `x` with `values` combined into it. `combine` is as for PRIM_SCATTER. */
lt_tensor *selection_write(lt_tensor *x, Selection selection, lt_tensor *values, unsigned combine);

/* The row-major positions of the elements that are not zero. It syncs to learn how many. */
lt_tensor *selection_find_nonzero(lt_tensor *x);
