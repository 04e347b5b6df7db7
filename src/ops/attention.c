/* Scaled dot-product attention, as two products around a softmax. */
#include "ops/reduction.h"
#include "ops/view.h"

static int64_t extent_from_end(const lt_tensor *x, int back) {
  return x->layout.rank >= back ? x->layout.shape[x->layout.rank - back] : 1;
}

/* How many heads of the query share each head of the key, where broadcasting does not serve. */
static int64_t group_size(const lt_tensor *query, const lt_tensor *key) {
  int64_t heads = extent_from_end(query, 3), shared = extent_from_end(key, 3);
  return shared > 1 && heads > shared && heads % shared == 0 ? heads / shared : 1;
}

/* [..., heads, a, b] as [..., heads / group, group, a, b]. A single head stays single. */
static lt_tensor *in_groups(lt_tensor *x, int64_t group) {
  if (!x || group == 1 || x->layout.rank < 3) return x;
  int64_t heads = extent_from_end(x, 3);
  if (heads == 1) return view_insert_axis(x, -3);
  return view_split_axis(x, x->layout.rank - 3, heads / group, group);
}

static lt_tensor *out_of_groups(lt_tensor *x, int64_t group) {
  if (!x || group == 1) return x;
  Layout merged = x->layout;
  int heads = --merged.rank - 3;
  merged.shape[heads] *= group;
  merged.shape[heads + 1] = merged.shape[heads + 2];
  merged.shape[heads + 2] = merged.shape[heads + 3];
  return record_reshape(x, merged.shape, merged.rank);
}

static lt_tensor *masked(lt_tensor *scores, lt_tensor *mask) {
  if (!scores || !mask) return NULL;
  if (mask->dtype != LT_BOOL) mask = converted(mask, scores->dtype);
  mask = record_broadcast(mask, scores->layout.shape, scores->layout.rank);
  if (mask && mask->dtype == LT_BOOL) return lt_where(mask, scores, literal(-INFINITY));
  return lt_add(scores, mask);
}

/* A softmax that gives zeros for a row of -inf, in place of NaN. */
static lt_tensor *softmax_or_zeros(lt_tensor *scores) {
  if (!scores) return NULL;
  unsigned row = 1U << (scores->layout.rank - 1);
  lt_tensor *powers = lt_exp(lt_subtract(scores, reduction_finite_peak(scores, row)));
  /* Any other row holds exp(0), so its sum is at least 1. */
  return lt_multiply(powers,
                     lt_reciprocal(lt_maximum(reduction_sum(powers, row, true), literal(1))));
}

/* The dtype of the result, or 0 if the three do not fit together. It fills in a default scale. */
static lt_dtype check_operands(lt_tensor *query, lt_tensor *key, lt_tensor *value, double *scale) {
  lt_dtype dtype = promote_list((lt_tensor *[]){query, key, value}, 3, KIND_FLOAT);
  int64_t features = extent_from_end(query, 1);
  if (isnan(*scale)) *scale = features ? 1 / sqrt((double)features) : 1;
  bool fit = dtype && check_min_rank(query, 2) && check_min_rank(key, 2) &&
             check_min_rank(value, 2) &&
             REQUIRE(extent_from_end(key, 1) == features &&
                         extent_from_end(value, 2) == extent_from_end(key, 2),
                     LT_ERROR_SHAPE, "a query of %s, keys of %s and values of %s do not fit",
                     SHAPE_OF(query), SHAPE_OF(key), SHAPE_OF(value));
  return fit ? dtype : LT_DTYPE_DEFAULT;
}

/* Keys or values, with an axis for the heads of the query that share them. */
static lt_tensor *shared_by(lt_tensor *x, int64_t group, lt_dtype dtype) {
  return widened(group > 1 ? view_insert_axis(x, -3) : x, dtype);
}

lt_tensor *lt_scaled_dot_product_attention(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                           lt_tensor *mask, bool causal, double scale) {
  TRACK_OP(scaled_dot_product_attention, query, key, value);
  lt_dtype dtype = check_operands(query, key, value, &scale);
  if (!dtype || !op_accept_optional(mask) ||
      (mask && !check_kind(mask->dtype, KIND_BOOL | KIND_FLOAT)))
    return NULL;
  int64_t group = group_size(query, key);
  int64_t lengths[] = {extent_from_end(query, 2), extent_from_end(key, 2)};
  query = in_groups(widened(query, dtype), group);
  key = shared_by(key, group, dtype);
  value = shared_by(value, group, dtype);

  lt_tensor *scores = lt_multiply(lt_matmul(query, lt_matrix_transpose(key)), given_float(scale));
  if (causal)
    scores = masked(scores, lt_less_equal(positions(lengths[1], 0), positions(lengths[0], 1)));
  lt_tensor *weights =
      mask ? softmax_or_zeros(masked(scores, in_groups(mask, group))) : lt_softmax(scores, -1);
  return op_return(converted(out_of_groups(lt_matmul(weights, value), group), dtype));
}

/* [rows, capacity]: whether a row sees a key. The last row sees the first `count`. */
static lt_tensor *seen_keys(lt_tensor *count, int64_t rows, int64_t capacity) {
  count = count ? record_check(count, capacity + 1, NEGATIVE_IS_FAULT) : given_int(capacity);
  Layout from_end = {.rank = 2, .shape = {rows, 1}, .strides = {1}, .offset = 1 - rows};
  return lt_less(positions(capacity, 0), lt_add(count, record_iota(&from_end)));
}

/* weights @ value, without the terms of the keys that are not seen: 0 times a NaN is not 0. */
static lt_tensor *sum_of_seen(lt_tensor *weights, lt_tensor *value, lt_tensor *seen) {
  lt_tensor *terms = lt_multiply(view_insert_axis(weights, -1), view_insert_axis(value, -3));
  terms = lt_where(view_insert_axis(seen, -1), terms, literal(0));
  return terms ? reduction_sum(terms, 1U << (terms->layout.rank - 2), false) : NULL;
}

lt_tensor *lt_cached_attention(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                               lt_tensor *key_count, double scale) {
  TRACK_OP(cached_attention, query, key, value);
  lt_dtype dtype = check_operands(query, key, value, &scale);
  if (!dtype || !op_accept_optional(key_count) ||
      (key_count && !check_position("key_count", key_count)))
    return NULL;
  int64_t group = group_size(query, key);
  lt_tensor *seen = seen_keys(key_count, extent_from_end(query, 2), extent_from_end(key, 2));
  query = in_groups(widened(query, dtype), group);
  key = shared_by(key, group, dtype);

  lt_tensor *scores = lt_multiply(lt_matmul(query, lt_matrix_transpose(key)), given_float(scale));
  lt_tensor *weights = lt_softmax(masked(scores, seen), -1);
  /* Widened any earlier, a part of a larger cache would be stored, to let go of the whole. */
  value = shared_by(value, group, dtype);
  return op_return(converted(out_of_groups(sum_of_seen(weights, value, seen), group), dtype));
}
