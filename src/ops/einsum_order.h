/* Chooses the order in which an Einstein sum multiplies its operands. */
#pragma once

#include "ops/einsum_parser.h"

/* The product of two operands takes the place of the first. */
typedef struct EinsumPair {
  int first, second;
} EinsumPair;

/* Gives `count` - 1 pairs, which leave the result in place 0. `extents` is by label. */
void einsum_order(const EinsumEquation *equation, int count, const int64_t *extents,
                  EinsumPair *pairs);
