/* One saved program's graph, as JSON and as plain structs. */
#pragma once

#include "files/program/format.h"

/* What a node has besides its GraphNode. */
typedef struct SavedNode {
  const char *op;
  int32_t argument;   /* of an input: its number, or -1 */
  const char *weight; /* of any other input: its entry */
  bool is_state;      /* some program of the file writes to that weight */
  int32_t draw;       /* as in Node */
  int64_t extent;     /* these two are those of a CheckSite */
  const char *labels;
  bool needs_bounds; /* it is a gather or a scatter whose offsets are not known to be in range */
} SavedNode;

typedef struct SavedWrite {
  int32_t input, value; /* nodes */
} SavedWrite;

/* Just one of the first three is not -1. */
typedef struct SavedResult {
  int32_t value;   /* the node that a new storage holds */
  int32_t input;   /* the input whose storage it is in */
  int32_t earlier; /* the result whose storage it is in */
  Form form;
} SavedResult;

typedef struct SavedGraph {
  Graph graph;
  SavedNode *nodes;
  Form *arguments;
  SavedWrite *writes;
  SavedResult *results;
  int32_t argument_count, write_count, result_count, draw_count;
} SavedGraph;

/* Gives the entry under which a value from outside the program is saved. `storage` is NULL for a
 * constant. The value has the dtype and the shape of `form`. */
typedef struct WeightNamer {
  const char *(*name)(struct WeightNamer *namer, Storage *storage, Node *constant,
                      const GraphNode *form, bool *is_state);
} WeightNamer;

json_t *graph_write(Arena *arena, const lt_program *program, WeightNamer *namer);

/* Parses and verifies a graph. */
SavedGraph graph_read(Arena *arena, const char *text, size_t length);

/* The same for a program of an open file, whose hash it checks. */
SavedGraph graph_read_entry(Arena *arena, Entry *entry);

/* Sets `needs_bounds` wherever it cannot prove that the offsets stay in range. */
void graph_find_unbounded(Arena *arena, SavedGraph *saved);

/* The offsets that keep a gather or a scatter inside its operand. */
void graph_offset_bounds(const Graph *graph, const GraphNode *node, int64_t *lowest,
                         int64_t *highest);
