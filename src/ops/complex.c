/* Taking complex numbers apart, putting them together, and their arithmetic. */
#include "ops/complex.h"

#include "ops/view.h"

Complex complex_split(lt_tensor *x, lt_dtype dtype) {
  if (x && !dtype_is(x->dtype, KIND_COMPLEX)) {
    lt_tensor *re = converted(x, promote_to_part(dtype));
    return (Complex){re, lt_zeros_like(re, LT_DTYPE_DEFAULT, NULL)};
  }
  lt_tensor *pairs = record_as_real(converted(x, dtype));
  return (Complex){lt_select(pairs, -1, 0), lt_select(pairs, -1, 1)};
}

lt_tensor *complex_join(Complex z) {
  if (!z.re || !z.im) return NULL;
  lt_tensor *is_real = lt_equal(positions(2, 0), literal(0));
  return record_as_complex(
      lt_where(is_real, view_insert_axis(z.re, -1), view_insert_axis(z.im, -1)));
}

lt_tensor *complex_map(lt_tensor *(*function)(lt_tensor *), lt_tensor *x) {
  return record_as_complex(function(record_as_real(converted(x, x->dtype))));
}

Complex complex_where(lt_tensor *condition, Complex a, Complex b) {
  return (Complex){lt_where(condition, a.re, b.re), lt_where(condition, a.im, b.im)};
}

Complex complex_multiply(Complex a, Complex b) {
  return (Complex){lt_subtract(lt_multiply(a.re, b.re), lt_multiply(a.im, b.im)),
                   lt_add(lt_multiply(a.re, b.im), lt_multiply(a.im, b.re))};
}

/* Smith's method: both sides are divided by the larger part of `b`, so nothing is squared. */
Complex complex_divide(Complex a, Complex b) {
  lt_tensor *is_wide = lt_greater_equal(lt_abs(b.re), lt_abs(b.im));
  a = complex_where(is_wide, a, (Complex){a.im, lt_negative(a.re)});
  b = complex_where(is_wide, b, (Complex){b.im, lt_negative(b.re)});
  lt_tensor *ratio = lt_divide(b.im, b.re), *scale = lt_add(b.re, lt_multiply(b.im, ratio));
  Complex scaled = {lt_add(a.re, lt_multiply(a.im, ratio)),
                    lt_subtract(a.im, lt_multiply(a.re, ratio))};
  lt_tensor *is_zero = lt_equal(b.re, literal(0));
  scaled = complex_where(is_zero, a, scaled);
  scale = lt_where(is_zero, literal(0), scale);
  return (Complex){lt_divide(scaled.re, scale), lt_divide(scaled.im, scale)};
}

lt_tensor *lt_real(lt_tensor *x) {
  TRACK_OP(real, x);
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return op_return(record_view(x, &x->layout));
  return op_return(complex_split(x, x->dtype).re);
}

lt_tensor *lt_imag(lt_tensor *x) {
  TRACK_OP(imag, x);
  return check_kind(x->dtype, KIND_COMPLEX) ? op_return(complex_split(x, x->dtype).im) : NULL;
}

lt_tensor *lt_conj(lt_tensor *x) {
  TRACK_OP(conj, x);
  if (!dtype_is(x->dtype, KIND_COMPLEX)) return op_return(detached(x));
  Complex z = complex_split(x, x->dtype);
  return op_return(complex_join((Complex){z.re, lt_negative(z.im)}));
}

lt_tensor *lt_complex(lt_tensor *real, lt_tensor *imag) {
  TRACK_OP(complex, real, imag);
  lt_dtype dtype = promote_pair(real, imag, KINDS_ORDERED);
  if (!dtype) return NULL;
  lt_dtype part = promote_to_part(promote_to_complex(dtype));
  return op_return(complex_join((Complex){converted(real, part), converted(imag, part)}));
}
