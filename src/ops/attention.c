/* Scaled dot-product attention, as two products around a softmax. */
#include "ops/reduction.h"
#include "ops/rule.h"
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
  mask = record_broadcast(mask, scores->layout.shape, scores->layout.rank);
  if (mask && mask->dtype == LT_BOOL) return lt_where(mask, scores, literal(-INFINITY));
  return lt_add(scores, mask);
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

typedef struct Scoring {
  double scale;
  bool causal;
} Scoring;

static lt_tensor *scores_of(const Scoring *scoring, lt_tensor *query, lt_tensor *key,
                            lt_tensor *mask) {
  lt_tensor *scores =
      lt_multiply(lt_matmul(query, lt_matrix_transpose(key)), given_float(scoring->scale));
  if (scores && scoring->causal)
    scores = masked(scores, lt_less_equal(positions(extent_from_end(key, 2), 0),
                                          positions(extent_from_end(query, 2), 1)));
  return mask ? masked(scores, mask) : scores;
}

enum { QUERY, KEY, VALUE, MASK, LOG_TOTALS, RESULT };

/* It finds the weights again from each row's total, so that no matrix of scores is kept. */
static GRADIENT_RULE(pull_attention) {
  const Scoring *scoring = context;
  lt_tensor *g = cotangents[0], *query = values[QUERY], *key = values[KEY];
  lt_tensor *mean = reduction_sum(lt_multiply(g, values[RESULT]), 1U << (g->layout.rank - 1), true);
  lt_tensor *weights =
      lt_exp(lt_subtract(scores_of(scoring, query, key, values[MASK]), values[LOG_TOTALS]));
  lt_tensor *of_weights = lt_matmul(g, lt_matrix_transpose(values[VALUE]));
  gradients[MASK] = lt_multiply(weights, lt_subtract(of_weights, mean));
  lt_tensor *of_products = lt_multiply(gradients[MASK], given_float(scoring->scale));
  gradients[QUERY] = lt_matmul(of_products, key);
  gradients[KEY] = lt_matmul(lt_matrix_transpose(of_products), query);
  gradients[VALUE] = lt_matmul(lt_matrix_transpose(weights), g);
  return rule_status(gradients, LOG_TOTALS);
}

static lt_tensor *unit_slope(SlopePoint at) {
  return at.cotangent;
}

/* A row of -inf gives zeros if there is a mask, in place of NaN. */
static lt_tensor *attend(Scoring scoring, lt_tensor *query, lt_tensor *key, lt_tensor *value,
                         lt_tensor *mask) {
  lt_tensor *scores = scores_of(&scoring, query, key, mask);
  if (!scores) return NULL;
  unsigned row = 1U << (scores->layout.rank - 1);
  lt_tensor *peak = mask || !scores->size ? reduction_finite_peak(scores, row)
                                          : reduction_extreme(PRIM_MAXIMUM, scores, row, true);
  lt_tensor *powers = lt_exp(lt_subtract(scores, peak));
  lt_tensor *totals = reduction_sum(powers, row, true);
  /* Any other row holds exp(0), so its sum is at least 1. */
  if (mask) totals = rule_attach_slope(lt_maximum(totals, literal(1)), totals, unit_slope, 0);
  lt_tensor *result = lt_matmul(lt_multiply(powers, lt_reciprocal(totals)), value);
  if (!tape_follows(thread_current->tape, result)) return result;
  lt_tensor *log_totals = lt_add(peak, lt_log(totals));
  return log_totals ? rule_attach(result, RULE_WITH(pull_attention, scoring), LOG_TOTALS,
                                  TENSORS(query, key, value, mask, log_totals))
                    : NULL;
}

lt_tensor *lt_scaled_dot_product_attention(lt_tensor *query, lt_tensor *key, lt_tensor *value,
                                           lt_tensor *mask, bool causal, double scale) {
  TRACK_OP(scaled_dot_product_attention, query, key, value);
  lt_dtype dtype = check_operands(query, key, value, &scale);
  if (!dtype || !op_accept_optional(mask) ||
      (mask && !check_kind(mask->dtype, KIND_BOOL | KIND_FLOAT)))
    return NULL;
  int64_t group = group_size(query, key);
  query = in_groups(widened(query, dtype), group);
  key = shared_by(key, group, dtype);
  value = shared_by(value, group, dtype);
  if (mask && !(mask = in_groups(mask->dtype == LT_BOOL ? mask : widened(mask, dtype), group)))
    return NULL;
  lt_tensor *result = attend((Scoring){scale, causal}, query, key, value, mask);
  return op_return(converted(out_of_groups(result, group), dtype));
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

/* That of masked attention, once the keys and values that no row sees are zeros. */
static GRADIENT_RULE(pull_cached_attention) {
  lt_tensor *seen = values[MASK], *result = values[MASK + 1];
  lt_tensor *is_used = view_insert_axis(lt_select(seen, 0, -1), -1);
  lt_tensor *key = lt_where(is_used, values[KEY], literal(0));
  lt_tensor *totals =
      lt_logsumexp(scores_of(context, values[QUERY], key, seen), (int64_t[]){-1}, 1, true);
  lt_tensor *all[] = {values[QUERY],
                      key,
                      lt_where(is_used, values[VALUE], literal(0)),
                      seen,
                      lt_where(lt_isinf(totals), literal(0), totals),
                      result};
  return pull_attention(context, all, cotangents, gradients);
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

  Scoring scoring = {scale};
  lt_tensor *weights = seen ? lt_softmax(scores_of(&scoring, query, key, seen), -1) : NULL;
  /* Widened any earlier, a part of a larger cache would be stored, to let go of the whole. */
  value = shared_by(value, group, dtype);
  lt_tensor *result =
      rule_attach(sum_of_seen(weights, value, seen), RULE_WITH(pull_cached_attention, scoring),
                  MASK + 1, TENSORS(query, key, value, seen));
  return op_return(converted(out_of_groups(result, group), dtype));
}
