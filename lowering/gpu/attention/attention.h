/* A chain on a GPU. Attention is the usual one, and gives the parts their names.
 *
 * The stages become one fusion, whose axes are the chain's, then the keys, then one more for each
 * stage. The last of the chain's axes is the rows. Three kinds of expression sum along an axis:
 *
 *   a source    q . k, along its stage's own axis, for each row and key
 *   a total     a reduction along the keys, such as a row's maximum
 *   a product   weights times values, along the keys or the rows; its stage's axis is the features
 *
 * Totals and products are the sinks. A launch completes some of them, and for that computes the
 * sources again, a tile at a time. So nothing is stored for each row and key.
 *
 * A source's attribute is 0. A product's has two bits: the axis that it sums along, and the
 * features. A product may have a third operand, its guard: where that is false the term is left
 * out, even a NaN. */
#pragma once

#include "lowering/chain/chain.h"

typedef struct Attention {
  Fusion fusion; /* its inner axis is the keys */
  int row_axis, key_axis;
  /* A maximum of scores, or NONE. The sinks that follow it are sums of exp(score - shift) times
   * something, where the shift is the peak, kept finite. They need not wait for it: its launch can
   * use the maximum so far, and rescale them whenever that grows. */
  int16_t peak;
  int16_t *followers;
  int follower_count;
} Attention;

/* False unless an aligned chain has that form, and it pays. `last_steps` has each buffer's last
 * reader. */
bool attention_find(const Planner *planner, const Chain *chain, const int32_t *last_steps,
                    Attention *attention);

/* Sets the peak, and rewrites the sinks that can follow it. */
void attention_follow_peak(Arena *arena, Attention *attention);

void attention_launch(Planner *planner, Attention *attention);

static inline bool expr_is_source(const Expr *expr) {
  return expr->prim == PRIM_CONTRACT && !expr->attribute;
}

static inline bool expr_is_product(const Expr *expr) {
  return expr->prim == PRIM_CONTRACT && expr->attribute;
}

static inline bool expr_is_sink(const Expr *expr) {
  return expr_reduces(expr) && !expr_is_source(expr);
}

/* The bit of the features, which is the higher of the two. */
static inline uint32_t product_features(const Expr *product) {
  return (uint32_t)(product->attribute & (product->attribute - 1));
}

static inline bool product_sums_along(const Expr *product, int axis) {
  return axis_in((uint32_t)product->attribute, axis);
}

enum { NEEDS_SINK = 1 << LT_MAX_RANK };

/* For each expression, the axes along which it changes, and NEEDS_SINK if it is or needs one. */
uint32_t *attention_survey(Arena *arena, const Fusion *fusion, int key_axis);

/* The bits of the finite number furthest from 0. The shift is the peak, kept between the two. */
static inline uint64_t attention_shift_bound(lt_dtype dtype, bool is_negative) {
  uint64_t highest = dtype == LT_FLOAT64 ? UINT64_C(0x7fefffffffffffff) : UINT32_C(0x7f7fffff);
  return highest | (uint64_t)is_negative << (dtype == LT_FLOAT64 ? 63 : 31);
}
