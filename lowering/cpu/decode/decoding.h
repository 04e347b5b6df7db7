/* Tiled products whose column factor is decoded from integers, its codes, as it is read.
 *
 * The factor is taken as a matrix of lines. A line runs the way in which the codes are contiguous,
 * along the depth or along the columns, and is decoded a vector at a time. Either way may have
 * several axes: groups that share a scale, the words of a group, and the fields of a word.
 *
 * A few rows multiply those vectors as they come. For more, they go into the task's panels. */
#pragma once

#include "lowering/schedule/planner.h"

enum { DECODING_MOST_LINES = 8, DECODING_TABLE_SIZE = 16, DECODING_MOST_UNROLL = 4 };

/* A block of the depth holds whole steps of every loop. */
enum { DECODING_DEPTH_UNIT = 64 };

typedef struct Decoding {
  uint32_t column_axes; /* which the tiles take as one; 0 if nothing is decoded */
  int32_t codes;        /* their access */
  int32_t runs_along_depth;
  /* The extent of a line's last axis, if a vector spans it and the axis before. Else 1. */
  int32_t fields;
  int32_t unroll;         /* so many vectors in a row are in one group */
  int32_t unrolls_groups; /* and are all of it */
  /* For lines along the columns: so many in a row are in one group, and so many share words. */
  int32_t lines, line_fields;
  int32_t lookup; /* the gather from a codebook that fits in registers, or NONE */
} Decoding;

/* Launches a contraction for which fusion_decoded_side gives a side, and returns true. If no tiles
 * suit it, launches only what stores that factor, and makes the contraction load it. */
bool decoding_schedule(Planner *planner, Fusion *fusion);
