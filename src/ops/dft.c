/* Brings any transform to those that the primitive takes. A length with a large prime factor
 * becomes a convolution, as Bluestein showed. */
#include "ops/dft.h"

#include "ops/complex.h"
#include "ops/padding.h"
#include "ops/view.h"

enum { OUTER, LENGTH, INNER, PARTS };

static lt_tensor *part_of(lt_tensor *z, int64_t part) {
  return view_range(z, PARTS, part, 1);
}

/* The two have a last axis of 1. */
static lt_tensor *paired(lt_tensor *real, lt_tensor *imaginary) {
  return lt_where(positions(2, 0), imaginary, real);
}

static lt_tensor *product(lt_tensor *z, lt_tensor *factors) {
  lt_tensor *imaginary = part_of(factors, 1);
  lt_tensor *crossed =
      lt_multiply(lt_flip(z, (int64_t[]){PARTS}, 1), paired(lt_negative(imaginary), imaginary));
  return lt_add(lt_multiply(z, part_of(factors, 0)), crossed);
}

static lt_tensor *padded(lt_tensor *z, int64_t length) {
  if (!z) return NULL;
  return padding_fill(z, (int64_t[]){0, length - z->layout.shape[LENGTH], 0, 0, 0, 0}, 3,
                      literal(0));
}

/* exp(-i pi steps / 2n) as [1, count, 1, 2], of steps as [count, 1, 1]. The angle is reduced in
 * integers, to a quarter turn. */
static lt_tensor *roots(lt_tensor *steps, int64_t n, bool is_inverse, lt_dtype dtype) {
  lt_tensor *whole = record_weak_constant(scalar_int(n));
  steps = view_insert_axis(steps, 0);
  lt_tensor *quarters =
      lt_floor_divide(lt_add(steps, record_weak_constant(scalar_int(n / 2))), whole);
  lt_tensor *rest = converted(lt_subtract(steps, lt_multiply(quarters, whole)), LT_INT32);
  lt_tensor *angle = lt_multiply(converted(rest, dtype), given_float(M_PI_2 / (double)n));
  Complex root = {lt_cos(angle), lt_sin(angle)};
  root = complex_where(lt_bitwise_and(quarters, literal(1)),
                       (Complex){lt_negative(root.im), root.re}, root);
  root = complex_where(lt_bitwise_and(quarters, literal(2)),
                       (Complex){lt_negative(root.re), lt_negative(root.im)}, root);
  return paired(root.re, is_inverse ? root.im : lt_negative(root.im));
}

/* exp(-i pi k^2 / n). */
static lt_tensor *chirp(int64_t n, bool is_inverse, lt_dtype dtype) {
  return roots(lt_multiply(lt_square(positions(n, 2)), literal(2)), n, is_inverse, dtype);
}

/* The least power of two, or three, five or seven times one, that is at least `n`. */
static int64_t convolution_length(int64_t n) {
  int64_t best = INT64_MAX;
  for (int64_t odd = 1; odd <= 7; odd += 2) {
    int64_t length = odd;
    while (length < n)
      length *= 2;
    best = min_i64(best, length);
  }
  return best;
}

static lt_tensor *by_convolution(lt_tensor *z, bool is_inverse) {
  int64_t n = z->layout.shape[LENGTH], length = convolution_length(2 * n - 1);
  lt_tensor *weights = chirp(n, is_inverse, z->dtype), *scale = given_float(1 / (double)length);
  lt_tensor *taps = lt_multiply(
      weights, paired(converted(scale, z->dtype), lt_negative(converted(scale, z->dtype))));
  lt_tensor *filter = padded(taps, length);
  if (record_write(view_range(filter, LENGTH, length - n + 1, n - 1),
                   lt_slice(taps, LENGTH, n, 0, -1)))
    return NULL;
  z = product(record_dft(padded(product(z, weights), length), 0), record_dft(filter, 0));
  return product(view_range(record_dft(z, DFT_INVERSE), LENGTH, 0, n), weights);
}

lt_tensor *dft_complex(lt_tensor *z, bool is_inverse) {
  if (!z || z->layout.shape[LENGTH] == 1) return z;
  if (!prim_dft_takes(z->layout.shape[LENGTH])) return by_convolution(z, is_inverse);
  return record_dft(z, is_inverse ? DFT_INVERSE : 0);
}

/* Whether the pairs of a real signal can be transformed as complex numbers, in half the time. */
static bool packs(int64_t n, int64_t inner) {
  return n % 2 == 0 && n > 2 && inner == 1;
}

/* Between the transform of a real signal and that of its pairs, where the primitive cannot do it.
 * `z` has both ends. */
static lt_tensor *untangled(lt_tensor *z, bool is_inverse) {
  if (!z) return NULL;
  int64_t count = z->layout.shape[LENGTH], n = 2 * (count - 1);
  lt_tensor *mirror = lt_flip(z, (int64_t[]){LENGTH}, 1);
  mirror = paired(part_of(mirror, 0), lt_negative(part_of(mirror, 1)));
  lt_tensor *steps = lt_add(lt_multiply(positions(count, 2), literal(4)), given_int(n));
  return lt_add(lt_add(z, mirror),
                product(lt_subtract(z, mirror), roots(steps, n, is_inverse, z->dtype)));
}

lt_tensor *dft_of_real(lt_tensor *x) {
  if (!x) return NULL;
  int64_t outer = x->layout.shape[OUTER], n = x->layout.shape[LENGTH], half = n / 2;
  if (!packs(n, x->layout.shape[INNER]))
    return view_range(dft_complex(paired(view_insert_axis(x, -1), literal(0)), false), LENGTH, 0,
                      half + 1);
  lt_tensor *packed = record_reshape(x, (int64_t[]){outer, half, 1, 2}, 4);
  if (!prim_dft_takes(half)) {
    packed = dft_complex(packed, false);
    lt_tensor *pieces[] = {packed, view_range(packed, LENGTH, 0, 1)};
    return lt_multiply(untangled(lt_concat(pieces, 2, LENGTH), false), literal(0.5));
  }
  packed = record_dft(packed, DFT_REAL);
  lt_tensor *ends = lt_swapaxes(view_range(packed, LENGTH, 0, 1), LENGTH, PARTS);
  lt_tensor *z = record_empty(x->dtype, (int64_t[]){outer, half + 1, 1, 2}, 4);
  bool is_good = !record_write(view_range(z, LENGTH, 0, half), packed) &&
                 !record_write(lt_slice(z, LENGTH, 0, half + 1, half), paired(ends, literal(0)));
  return is_good ? z : NULL;
}

lt_tensor *dft_to_real(lt_tensor *z, int64_t n) {
  if (!z) return NULL;
  int64_t half = n / 2, shape[] = {z->layout.shape[OUTER], n, z->layout.shape[INNER]};
  if (packs(n, shape[INNER]) && prim_dft_takes(half)) {
    lt_tensor *packed = detached(view_range(z, LENGTH, 0, half));
    if (record_write(part_of(view_range(packed, LENGTH, 0, 1), 1),
                     part_of(view_range(z, LENGTH, half, 1), 0)))
      return NULL;
    return record_reshape(record_dft(packed, DFT_REAL | DFT_INVERSE), shape, 3);
  }
  lt_tensor *place = positions(half + 1, 2);
  lt_tensor *is_own_mirror = lt_logical_or(lt_equal(place, literal(0)),
                                           lt_equal(lt_multiply(place, literal(2)), given_int(n)));
  if (packs(n, shape[INNER])) {
    z = lt_where(lt_logical_and(is_own_mirror, positions(2, 0)), literal(0), z);
    return record_reshape(dft_complex(view_range(untangled(z, true), LENGTH, 0, half), true), shape,
                          3);
  }
  /* The real part is that of half a spectrum whose mirrored terms count twice. */
  z = padded(lt_where(is_own_mirror, z, lt_add(z, z)), n);
  return lt_select(dft_complex(z, true), PARTS, 0);
}
