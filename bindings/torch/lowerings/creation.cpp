// Fills, ranges and random numbers. PyTorch makes the tensor, and these ops write to it.
#include "lowerings/indices.h"
#include "lowerings/table.h"

namespace lt {
namespace {

Value fill(Value x, Value value) {
  require(value.rank() == 0);
  return lt_full_like(x, value, LT_DTYPE_DEFAULT, nullptr);
}

Value zero(Value x) {
  return lt_zeros_like(x, LT_DTYPE_DEFAULT, nullptr);
}

Value progression(double start, double stop, double step, Value out) {
  require(step > 0 ? start <= stop : start >= stop);
  if (out.is_inexact()) return lt_arange_f64(start, stop, step, out.dtype(), device);
  // Only whole numbers that a double holds exactly.
  for (double number : {start, stop, step})
    require(std::abs(number) < 0x1p53 && number == std::trunc(number));
  return lt_arange(int64_t(start), int64_t(stop), int64_t(step), out.dtype(), device);
}

Value linspace(Value start, Value stop, int64_t count, Value out) {
  require(out.is_inexact());
  return lt_linspace(start, stop, count, true, out.dtype(), device);
}

Value eye(int64_t rows, int64_t columns, Value out) {
  return lt_eye(rows, columns, 0, out.dtype(), device);
}

Value square_eye(int64_t rows, Value out) {
  return eye(rows, rows, out);
}

Value uniform(Value x, double low, double high, Key key) {
  Ints shape = x.shape();
  return lt_random_uniform(LIST(shape), low, high, x.dtype(), device, key);
}

Value normal(Value x, double mean, double deviation, Key key) {
  Ints shape = x.shape();
  return lt_random_normal(LIST(shape), mean, deviation, x.dtype(), device, key);
}

Value toss(Value x, Value probability, Key key) {
  Ints shape = x.shape();
  return cast(lt_random_bernoulli(lt_broadcast_to(probability, LIST(shape)), key), x.dtype());
}

Value bernoulli(Value x, Value probability, Key key) {
  Value is_probability = (probability >= 0) & (probability <= 1);
  return toss(x, provided(probability, is_probability, "probabilities from 0 to 1"), key);
}

Value bernoulli_of(Value probability, Key key) {
  require(probability.is_inexact());
  return bernoulli(probability, probability, key);
}

Value bernoulli_with_number(Value x, double probability, Key key) {
  require(probability >= 0 && probability <= 1);
  return toss(x, cast(probability, LT_FLOAT32), key);
}

Value exponential(Value x, double rate, Key key) {
  require(rate > 0);
  // A draw of 0 would give a time of 0, which sampling divides by.
  Value draws = lt_maximum(uniform(widened(x), 0, 1, key), Value(0x1p-54));
  return cast(Value(lt_log1p(-draws)) / -rate, x.dtype());
}

Value integers(Value x, int64_t low, std::optional<int64_t> high, Key key) {
  require(high.has_value());
  Ints shape = x.shape();
  return lt_random_integers(LIST(shape), low, *high, x.dtype(), device, key);
}

Value integers_below(Value x, int64_t high, Key key) {
  return integers(x, 0, high, key);
}

Value permutation(int64_t count, Key key, Value out) {
  return lt_random_permutation(count, out.dtype(), device, key);
}

// Without replacement it is a race: each class arrives after a time that its weight shortens.
Value first_to_arrive(Value weights, int64_t count, Key key) {
  require(count <= weights.extent(-1));
  Value speeds = weights / exponential(weights, 1, key);
  int64_t last = -1;
  if (count == 1) return lt_argmax(speeds, &last, 1, true);
  lt_tensor *fastest, *classes;
  check(lt_topk(speeds, count, last, true, &fastest, &classes));
  return classes;
}

// The class in whose share of the total each uniform draw falls.
Value drawn_with_replacement(Value weights, int64_t count, Key key) {
  Value ends = lt_cumulative_sum(weights, -1, false, LT_DTYPE_DEFAULT);
  Ints shape = weights.shape();
  shape.back() = count;
  Value draws = lt_random_uniform(LIST(shape), 0, 1, weights.dtype(), device, key);
  return lt_searchsorted(ends / Value(lt_slice(ends, -1, -1, INT64_MAX, 1)), draws, true, nullptr);
}

Value multinomial(Value weights, int64_t count, bool replaces, Key key) {
  require(weights.rank() <= 2 && weights.is_inexact() && count > 0 && weights.extent(-1) > 0);
  weights = widened(weights);
  int64_t last = -1;
  Value least = lt_min(weights, &last, 1, true), most = lt_max(weights, &last, 1, true);
  auto draw = replaces && count > 1 ? drawn_with_replacement : first_to_arrive;
  return provided(draw(weights, count, key), (least >= 0) & (most > 0) & (most < INFINITY),
                  "weights that are finite, not negative, and not all 0");
}

} // namespace

Table creation_table() {
  return {
      {"fill_.Scalar fill_.Tensor", fill, FILLS},
      {"zero_", zero, FILLS},
      {"arange.start_out", progression},
      {"linspace.out", linspace},
      {"eye.out", square_eye},
      {"eye.m_out", eye},
      {"uniform_", uniform},
      {"normal_", normal},
      {"bernoulli_.Tensor", bernoulli, CHECKS_VALUES},
      {"bernoulli.out", bernoulli_of, CHECKS_VALUES},
      {"bernoulli_.float", bernoulli_with_number},
      {"exponential_", exponential},
      {"random_.from", integers},
      {"random_.to", integers_below},
      {"randperm.generator_out", permutation},
      {"multinomial", multinomial, CHECKS_VALUES},
  };
}

} // namespace lt
