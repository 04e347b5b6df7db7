/* The tiled contraction, for matrix products and convolutions alike.
 *
 * The outer axes along which only one operand moves are flattened into that operand's side of the
 * product, the other outer axes are a batch, and the inner axes are flattened into the depth. */
#pragma once

#include "lowering/gpu/launch.h"

enum {
  /* A group is a rectangle of items this wide, and each keeps a block of sums in registers. */
  MATMUL_ITEMS_ACROSS = 16,
  /* Local memory is read four words at a time. */
  MATMUL_LANES = 4,
  MATMUL_MOST_FETCHES = 4,
};

typedef struct MatmulSide {
  int32_t expr;
  uint32_t axes;
  int32_t is_dense_in_depth;
  int32_t vectors; /* an item's block has this many times MATMUL_LANES on this side */
} MatmulSide;

typedef struct MatmulVariant {
  int32_t is_small;
  int32_t contraction; /* the expression */
  int32_t fetches;     /* the elements of each operand that an item fetches for one step in depth */
  MatmulSide sides[2]; /* the rows, and the columns, along which the result is dense */
} MatmulVariant;

extern const Schedule gpu_matmul;

/* A tile is square. */
static inline int matmul_tile_side(const MatmulVariant *variant) {
  return MATMUL_ITEMS_ACROSS * MATMUL_LANES * variant->sides[1].vectors;
}

static inline int matmul_items_along(const MatmulVariant *variant, int side) {
  return matmul_tile_side(variant) / (MATMUL_LANES * variant->sides[side].vectors);
}

static inline int matmul_group_size(const MatmulVariant *variant) {
  return matmul_items_along(variant, 0) * MATMUL_ITEMS_ACROSS;
}

static inline int matmul_tile_depth(const MatmulVariant *variant) {
  return matmul_group_size(variant) * variant->fetches / matmul_tile_side(variant);
}

/* Padded, so that stores along the depth fall in different banks and vectors stay aligned. */
static inline int matmul_panel_pitch(const MatmulVariant *variant) {
  return matmul_tile_side(variant) + MATMUL_LANES;
}

/* Of local memory, for one operand: two panels, of which one is read while the other is filled. */
static inline int matmul_panel_elements(const MatmulVariant *variant) {
  return 2 * matmul_tile_depth(variant) * matmul_panel_pitch(variant);
}
