/* Pooling, as reductions of windowed views. */
#include "ops/padding.h"
#include "ops/reduction.h"
#include "ops/rule.h"
#include "ops/view.h"
#include "ops/window.h"

typedef struct Pool {
  Window window;
  int64_t widths[2 * WINDOW_MAX_RANK];
  const int64_t *shape; /* of the pooled axes */
} Pool;

static bool read_pool(Pool *pool, const lt_tensor *x, WindowList size, WindowList stride,
                      WindowList padding, WindowList dilation, bool ceil_mode) {
  const Window *window = &pool->window;
  if (!window_read(size, stride.count ? stride : size, padding, dilation, &pool->window) ||
      !window_widths(window, x, ceil_mode, pool->widths))
    return false;
  pool->shape = x->layout.shape + x->layout.rank - window->rank;
  for (int i = 0; i < window->rank; i++)
    if (!REQUIRE(pool->shape[i] > 0 && window->padding[i] <= window_span(window, i) / 2,
                 LT_ERROR_ARGUMENT, "a window over %s would hold only padding", SHAPE_OF(x)))
      return false;
  return true;
}

/* A real `x`, padded with what never wins a maximum. */
static lt_tensor *padded_for_maximum(const Pool *pool, lt_tensor *x) {
  if (!check_kind(x->dtype, KINDS_REAL)) return NULL;
  lt_tensor *lowest = dtype_is(x->dtype, KIND_FLOAT)
                          ? literal(-INFINITY)
                          : given_int(promote_integer_range(x->dtype).min);
  return padding_fill(widened(x, x->dtype), pool->widths, pool->window.rank, lowest);
}

/* Whether windows overlap so much that a pass for each axis is cheaper than one for all. */
static bool is_cheaper_by_axis(const Window *window, const lt_tensor *padded) {
  enum { PASS_COST = 4 }; /* in terms of a window */
  if (padded->size == 0) return false;
  const int64_t *shape = padded->layout.shape + padded->layout.rank - window->rank;
  double results = (double)padded->size, terms = 1, by_axis = 0;
  for (int i = 0; i < window->rank; i++) {
    int64_t count = (shape[i] - window_span(window, i)) / window->stride[i] + 1;
    results *= (double)count / (double)shape[i];
    by_axis += results * (double)(window->size[i] + PASS_COST);
    terms *= (double)window->size[i];
  }
  return by_axis < results * terms;
}

static lt_tensor *combine_places(Prim combine, const Window *window, lt_tensor *padded) {
  if (!padded) return NULL;
  lt_tensor *windows = window_view(window, padded);
  unsigned places = axes_range(padded->layout.rank, window->rank);
  return combine == PRIM_ADD ? reduction_sum(windows, places, false)
                             : reduction_extreme(combine, windows, places, false);
}

static lt_tensor *combine_windows(Prim combine, const Window *window, lt_tensor *padded) {
  if (!padded || !is_cheaper_by_axis(window, padded))
    return combine_places(combine, window, padded);
  for (int axis = 0; axis < window->rank; axis++) {
    Window line = *window;
    for (int other = 0; other < window->rank; other++)
      if (other != axis) line.size[other] = line.stride[other] = 1;
    padded = combine_places(combine, &line, padded);
  }
  return padded;
}

static lt_tensor *window_sums(const Pool *pool, lt_tensor *x) {
  return combine_windows(PRIM_ADD, &pool->window,
                         padding_fill(x, pool->widths, pool->window.rank, literal(0)));
}

/* Where each window has its first maximum, in row-major order of the pooled axes. */
static lt_tensor *locate_maxima(const Pool *pool, lt_tensor *x) {
  int rank = pool->window.rank;
  Layout plane = layout_dense(x->layout.shape + x->layout.rank - rank, rank);
  int64_t places = axes_size(x, axes_range(x->layout.rank - rank, rank));
  lt_tensor *labels = converted(record_iota(&plane), promote_for_count(places));
  labels = window_view(&pool->window, padding_fill(labels, pool->widths, rank, given_int(places)));
  return reduction_locate(PRIM_MAXIMUM, window_view(&pool->window, padded_for_maximum(pool, x)),
                          labels, axes_range(x->layout.rank, rank), false);
}

/* With the pooled axes as one. */
static lt_tensor *in_planes(lt_tensor *x, int rank) {
  if (!x) return NULL;
  Layout layout = x->layout;
  layout.rank -= rank - 1;
  layout.shape[layout.rank - 1] = axes_size(x, axes_range(layout.rank - 1, rank));
  return record_reshape(x, layout.shape, layout.rank);
}

static GRADIENT_RULE(pull_max_pool) {
  const Pool *pool = context;
  lt_tensor *x = values[0];
  int rank = pool->window.rank;
  lt_tensor *planes =
      lt_scatter_add(in_planes(lt_zeros_like(x, LT_DTYPE_DEFAULT, NULL), rank),
                     in_planes(locate_maxima(pool, x), rank), in_planes(cotangents[0], rank), -1);
  gradients[0] = record_reshape(planes, x->layout.shape, x->layout.rank);
  return rule_status(gradients, 1);
}

lt_tensor *lt_max_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                       const int64_t *stride, size_t stride_count, const int64_t *padding,
                       size_t padding_count, const int64_t *dilation, size_t dilation_count,
                       bool ceil_mode) {
  TRACK_OP(max_pool, x);
  Pool pool;
  if (!read_pool(&pool, x, (WindowList){window, window_count}, (WindowList){stride, stride_count},
                 (WindowList){padding, padding_count}, (WindowList){dilation, dilation_count},
                 ceil_mode))
    return NULL;
  lt_tensor *maxima = combine_windows(PRIM_MAXIMUM, &pool.window, padded_for_maximum(&pool, x));
  return op_return(
      rule_attach(converted(maxima, x->dtype), RULE_WITH(pull_max_pool, pool), 1, TENSORS(x)));
}

lt_tensor *lt_argmax_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                          const int64_t *stride, size_t stride_count, const int64_t *padding,
                          size_t padding_count, const int64_t *dilation, size_t dilation_count,
                          bool ceil_mode) {
  TRACK_OP(argmax_pool, x);
  Pool pool;
  if (!read_pool(&pool, x, (WindowList){window, window_count}, (WindowList){stride, stride_count},
                 (WindowList){padding, padding_count}, (WindowList){dilation, dilation_count},
                 ceil_mode))
    return NULL;
  return op_return(locate_maxima(&pool, x));
}

/* How many places of each window count. Those that `ceil_mode` adds never do. */
static lt_tensor *window_counts(Pool pool, bool count_padding, lt_dtype dtype) {
  int64_t counted[WINDOW_MAX_RANK], full = 1;
  bool are_all_full = true;
  for (int i = 0; i < pool.window.rank; i++) {
    int64_t padding = count_padding ? pool.window.padding[i] : 0;
    counted[i] = pool.shape[i] + 2 * padding;
    pool.widths[2 * i] -= padding;
    pool.widths[2 * i + 1] -= padding;
    are_all_full &= pool.widths[2 * i + 1] == 0;
    if (!check_product(full, pool.window.size[i], &full)) return NULL;
  }
  if (are_all_full) return given_int(full);
  return window_sums(&pool, lt_ones(counted, pool.window.rank, dtype, NULL));
}

lt_tensor *lt_avg_pool(lt_tensor *x, const int64_t *window, size_t window_count,
                       const int64_t *stride, size_t stride_count, const int64_t *padding,
                       size_t padding_count, bool ceil_mode, bool count_padding) {
  TRACK_OP(avg_pool, x);
  Pool pool;
  if (!read_pool(&pool, x, (WindowList){window, window_count}, (WindowList){stride, stride_count},
                 (WindowList){padding, padding_count}, (WindowList){0}, ceil_mode))
    return NULL;
  lt_tensor *sums = window_sums(&pool, widened_float(x));
  lt_tensor *counts = window_counts(pool, count_padding, promote_for_compute(x->dtype));
  return op_return(converted(lt_divide(sums, counts), x->dtype));
}
