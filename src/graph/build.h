/* Builders of nodes, one for each kind of primitive, with the folds that are always worth doing.
 *
 * Each takes over the references to its operands, even on failure, and returns NULL if one is NULL.
 * The caller has checked that shapes and dtypes agree and that layouts stay in bounds. */
#pragma once

#include "graph/node.h"
#include "ir/graph.h"

/* `prim` is PRIM_EMPTY, PRIM_SCALAR or PRIM_CONSTANT. */
Node *build_source(Prim prim, uint64_t bits, lt_dtype dtype, const int64_t *shape, int rank,
                   lt_device *device);
Node *build_iota(const Layout *layout, lt_device *device);

/* `dtype` is that of the result. Operands that the primitive does not take are NULL. */
Node *build_elementwise(Prim prim, uint64_t attribute, lt_dtype dtype, Node *a, Node *b, Node *c);
Node *build_cast(Node *x, lt_dtype dtype);

Node *build_view(Node *x, const Layout *layout);
Node *build_broadcast(Node *x, const int64_t *shape, int rank);
/* The node itself, unless it is an input whose memory another library can write to. Then it is a
 * copy, so that a second storage can hold it. */
Node *build_private(Node *x);
/* A copy that no fold looks through, so that all that is made from it has it as an operand. */
Node *build_boundary(Node *x);

Node *build_gather(Node *x, const Layout *layout, Node *offsets, GatherFlags flags);
/* A vector. The size of `x` is a multiple of 4. */
Node *build_words(Node *x);
Node *build_update(Node *base, const Layout *layout, Node *values);
Node *build_scatter(Node *base, const Layout *layout, Node *values, Node *offsets,
                    unsigned combine);

/* A primitive that works along axes, with its result's dtype and shape. Only PRIM_CONTRACT takes
 * `b`. Empty operands must give an empty result. */
Node *build_along(Prim prim, uint64_t attribute, unsigned axes, lt_dtype dtype,
                  const int64_t *shape, int rank, Node *a, Node *b);

/* A node that is just like one of a verified graph, and not an input. Nothing is folded. */
Node *build_as(const Graph *graph, const GraphNode *form, Node *operands[PRIM_MAX_OPERANDS],
               lt_device *device);

/* A node that is like `form` in all but its value: it is a PRIM_EMPTY, and is not taped. */
Node *build_hollow(const Node *form);

/* A node that is like `form` as it was when it was a `prim`, on other operands of the same sizes.
 */
Node *build_again(const Node *form, Prim prim, Node *operands[PRIM_MAX_OPERANDS]);
