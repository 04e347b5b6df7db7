/* Builds a graph in which the elements of an old graph's nodes may lie in any order.
 *
 * An old node has a place: a new node, and a map from the old row-major order into that. Views only
 * change the map, and a new view is made when something reads through one. */
#pragma once

#include "ir/graph.h"
#include "support/arena.h"

typedef struct Place {
  int32_t node;
  const Layout *map; /* NULL if the new node is the old one, shape and all */
} Place;

typedef struct Placing {
  Arena *arena;
  const Graph *old;
  Place *places;
  GraphNode *nodes;
  int32_t count;
  int32_t origin; /* of the nodes that are made next */
} Placing;

/* A permutation: the axes from the outermost to the innermost. */
typedef struct Order {
  int rank;
  int axes[LT_MAX_RANK];
} Order;

Order order_row_major(int rank);
bool order_is_row_major(const Order *order);

/* By falling stride. Axes of extent 1 stay where they are. */
Order order_of_strides(const Layout *layout);

/* Moves `count` axes, from position `first` on, to just before position `end`. */
void order_move_back(Order *order, int first, int count, int end);

Layout order_apply(const Order *order, const Layout *layout);

/* The map of a shape that is stored densely in this order, without the axes in `dropped`. */
Layout order_map(const Order *order, const int64_t *shape, uint32_t dropped);

/* Appends a node like `model`, which gets the shape, and if it has a layout all, of `layout`. */
int32_t placing_add(Placing *placing, GraphNode model, const Layout *layout);

/* A node that shows new node `node` through a layout. It may be that node itself. */
int32_t placing_view(Placing *placing, int32_t node, const Layout *layout);

/* A stored, row-major copy of that view. */
int32_t placing_copy(Placing *placing, int32_t node, const Layout *layout);

/* A view that shows the same from such a copy, which leaves out the broadcast axes `still`. */
int32_t placing_copy_once(Placing *placing, int32_t node, Layout layout, uint32_t still);

/* An old node whose operands, none of which has a map, are new. What is made next stands for it. */
GraphNode placing_with_new_operands(Placing *placing, int32_t old);

/* Where a layout over an old node lands in its place. False if strides cannot say it. */
bool placing_locate(const Placing *placing, int32_t old, const Layout *layout, Layout *located);

/* Where all of an old node lies. False if it has no map, or is a broadcast. */
bool placing_find_turned(const Placing *placing, int32_t old, Layout *located);

/* A new node that shows an old one through a layout. */
int32_t placing_show(Placing *placing, int32_t old, const Layout *layout);

/* The same for all of it, with its axes in this order or in their own. */
int32_t placing_in_order(Placing *placing, int32_t old, const Order *order);
int32_t placing_row_major(Placing *placing, int32_t old);

void placing_set(Placing *placing, int32_t old, int32_t node, const Layout *map);
