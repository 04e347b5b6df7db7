// Matrix products. Each op takes fixed ranks and one dtype, which the CPU has the messages for.
#include "lowerings/table.h"

namespace lt {
namespace {

template <int a_rank, int b_rank> Value multiply(Value a, Value b) {
  require(a.rank() == a_rank && b.rank() == b_rank && a.dtype() == b.dtype() &&
          a.dtype() != LT_BOOL);
  require(a_rank < 3 || a.extent(0) == b.extent(0));
  return lt_matmul(a, b);
}

// With a beta of 0, a NaN in `x` is not seen.
template <int a_rank, int b_rank>
Value multiply_and_add(Value x, Value a, Value b, Value beta, Value alpha) {
  Value result = multiply<a_rank, b_rank>(a, b);
  Ints shape = result.shape();
  auto times = [](Value term, Value factor) {
    if (factor.is_number(1)) return term;
    return term * (term.is_inexact() ? factor : cast(factor, term.dtype()));
  };
  if (beta.is_number(0)) return times(result, alpha);
  return times(result, alpha) + Value(lt_broadcast_to(times(x, beta), LIST(shape)));
}

Value conjugate_dot(Value a, Value b) {
  return multiply<1, 1>(lt_conj(a), b);
}

} // namespace

Table product_table() {
  return {
      {"dot", multiply<1, 1>},
      {"vdot", conjugate_dot},
      {"mv", multiply<2, 1>},
      {"mm", multiply<2, 2>},
      {"bmm", multiply<3, 3>},
      {"addmv", multiply_and_add<2, 1>, WIDENS},
      {"addmm", multiply_and_add<2, 2>, WIDENS},
      {"baddbmm", multiply_and_add<3, 3>, WIDENS},
  };
}

} // namespace lt
