/* Stockham's mixed-radix transform, in which each stage is a product with a small dense matrix. A
 * length with a large prime factor becomes a convolution, as Bluestein showed. */
#include "ops/dft.h"

#include "ops/complex.h"
#include "ops/padding.h"
#include "ops/view.h"

enum { PARTS, OUTER, LENGTH, INNER };

/* A stage costs 8 * radix operations for each element, and two passes over memory. */
enum { MAX_RADIX = 32, MAX_DENSE_PRIME = 128 };

/* cos and sin of 2 pi * steps / n, for steps from 0 to n. The angle is reduced in integers, so each
 * quarter turn is exact. */
static Complex roots_of_unity(lt_tensor *steps, int64_t n, bool is_inverse, lt_dtype dtype) {
  lt_tensor *whole = record_weak_constant(scalar_int(n)),
            *fourfold = lt_multiply(steps, literal(4));
  lt_tensor *quarters =
      lt_floor_divide(lt_add(fourfold, record_weak_constant(scalar_int(n / 2))), whole);
  lt_tensor *rest = converted(lt_subtract(fourfold, lt_multiply(quarters, whole)), dtype);
  lt_tensor *angle = lt_multiply(rest, literal(M_PI_2 / (double)n));
  Complex root = {lt_cos(angle), lt_sin(angle)};
  root = complex_where(lt_bitwise_and(quarters, literal(1)),
                       (Complex){lt_negative(root.im), root.re}, root);
  root = complex_where(lt_bitwise_and(quarters, literal(2)),
                       (Complex){lt_negative(root.re), lt_negative(root.im)}, root);
  return (Complex){root.re, is_inverse ? root.im : lt_negative(root.im)};
}

/* `a` at position 0 of a new first axis, and `b` at 1. They have `rank` axes. */
static lt_tensor *paired(lt_tensor *a, lt_tensor *b, int rank) {
  return lt_where(positions(2, rank), b, a);
}

/* Planar `z` times factors that have its axes but the first. */
static lt_tensor *rotated(lt_tensor *z, Complex factors) {
  if (!z) return NULL;
  int rank = z->layout.rank - 1;
  if (z->layout.shape[PARTS] == 1) return lt_multiply(z, paired(factors.re, factors.im, rank));
  lt_tensor *crossed = lt_multiply(lt_flip(z, (int64_t[]){PARTS}, 1),
                                   paired(lt_negative(factors.im), factors.im, rank));
  return lt_add(lt_multiply(z, factors.re), crossed);
}

/* [2, outer, radix, columns], from `z` in that shape. */
static lt_tensor *butterflies(lt_tensor *z, bool is_inverse) {
  if (!z) return NULL;
  int64_t radix = z->layout.shape[LENGTH];
  lt_tensor *steps =
      lt_remainder(lt_multiply(positions(radix, 2), positions(radix, 0)), literal((double)radix));
  Complex root = roots_of_unity(steps, radix, is_inverse, z->dtype);
  lt_tensor *is_of_imaginary = positions(z->layout.shape[PARTS], 1);
  lt_tensor *matrix = paired(lt_where(is_of_imaginary, lt_negative(root.im), root.re),
                             lt_where(is_of_imaginary, root.re, root.im), 3);
  /* The axes are [outer, parts, radix, columns], and then the two that are summed. */
  lt_tensor *sums = record_contract(view_place(matrix, (int[]){1, 2, 4, 5}, 6),
                                    view_place(z, (int[]){4, 0, 5, 3}, 6), axes_range(4, 2), false);
  return lt_swapaxes(sums, 0, 1);
}

static int64_t largest_factor_up_to(int64_t n, int64_t limit) {
  int64_t factor = min_i64(n, limit);
  while (n % factor)
    factor--;
  return factor;
}

/* The least radix that leaves no more stages than the largest would, or a small prime; else 0. */
static int64_t choose_radix(int64_t n) {
  if (n <= MAX_RADIX) return n;
  double even_share = pow((double)n, 1 / ceil(log((double)n) / log(MAX_RADIX) - 1e-9));
  for (int64_t radix = (int64_t)ceil(even_share - 1e-9); radix <= MAX_RADIX; radix++)
    if (n % radix == 0) return radix;
  int64_t radix = largest_factor_up_to(n, MAX_RADIX);
  if (radix == 1) radix = largest_factor_up_to(n, MAX_DENSE_PRIME);
  return radix > 1 ? radix : 0;
}

static bool is_smooth(int64_t n) {
  for (int64_t radix; n > 1 && (radix = choose_radix(n));)
    n /= radix;
  return n == 1;
}

/* Each stage splits the length into [radix, rest], and leaves [rest, radix] with the radix done. */
static lt_tensor *by_stages(lt_tensor *z, bool is_inverse) {
  int64_t outer = z->layout.shape[OUTER], length = z->layout.shape[LENGTH];
  int64_t inner = z->layout.shape[INNER], done = inner;
  for (int64_t n = length; z;) {
    int64_t radix = choose_radix(n), rest = n / radix;
    z = record_reshape(z, (int64_t[]){z->layout.shape[PARTS], outer, radix, rest * done}, 4);
    z = butterflies(z, is_inverse);
    if (rest == 1) break;
    lt_tensor *steps = lt_multiply(positions(rest, 2), positions(radix, 1));
    z = lt_swapaxes(view_split_axis(z, INNER, rest, done), LENGTH, INNER);
    z = rotated(z, roots_of_unity(steps, n, is_inverse, z ? z->dtype : LT_FLOAT32));
    n = rest;
    done *= radix;
  }
  return record_reshape(z, (int64_t[]){2, outer, length, inner}, 4);
}

/* exp(-i pi k^2 / n), as [count, 1], for each k of `places`. */
static Complex chirp(lt_tensor *places, int64_t n, bool is_inverse, lt_dtype dtype) {
  lt_tensor *steps = lt_remainder(lt_square(places), record_weak_constant(scalar_int(2 * n)));
  return roots_of_unity(steps, 2 * n, is_inverse, dtype);
}

/* The least power of two, or three or five times one, that is at least `n`. */
static int64_t convolution_length(int64_t n) {
  int64_t best = INT64_MAX;
  for (int64_t odd = 1; odd <= 5; odd += 2) {
    int64_t length = odd;
    while (length < n)
      length *= 2;
    best = min_i64(best, length);
  }
  return best;
}

static lt_tensor *by_convolution(lt_tensor *z, bool is_inverse) {
  int64_t n = z->layout.shape[LENGTH], length = convolution_length(2 * n - 1);
  lt_tensor *places = positions(length, 1);
  places = lt_minimum(places, lt_subtract(record_weak_constant(scalar_int(length)), places));
  Complex taps = chirp(places, n, !is_inverse, z->dtype);
  lt_tensor *filter = lt_multiply(paired(taps.re, taps.im, 3), literal(1 / (double)length));
  filter = dft_planar(filter, false);
  Complex weights = chirp(positions(n, 1), n, is_inverse, z->dtype);
  z = padding_fill(rotated(z, weights), (int64_t[]){0, length - n, 0, 0}, 2, literal(0));
  z = rotated(dft_planar(z, false),
              (Complex){lt_select(filter, PARTS, 0), lt_select(filter, PARTS, 1)});
  return rotated(view_range(dft_planar(z, true), LENGTH, 0, n), weights);
}

lt_tensor *dft_planar(lt_tensor *z, bool is_inverse) {
  if (!z) return NULL;
  return (is_smooth(z->layout.shape[LENGTH]) ? by_stages : by_convolution)(z, is_inverse);
}
