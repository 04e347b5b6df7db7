/* What is known about each primitive. */
#include "ir/prim.h"

const PrimInfo prim_table[PRIM_COUNT] = {
    [PRIM_INPUT] = {"input", CLASS_SOURCE, 0, 0},
    [PRIM_EMPTY] = {"empty", CLASS_SOURCE, 0, 0},
    [PRIM_SCALAR] = {"scalar", CLASS_SOURCE, 0, 0},
    [PRIM_CONSTANT] = {"constant", CLASS_SOURCE, 0, 0},
    [PRIM_IOTA] = {"iota", CLASS_SOURCE, 0, 1, .has_layout = true},
    [PRIM_CAST] = {"cast", CLASS_ELEMENTWISE, 1, 1, .is_incidental = true},
    [PRIM_BITCAST] = {"bitcast", CLASS_ELEMENTWISE, 1, 0, .is_incidental = true},
    [PRIM_NEGATE] = {"negate", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_ABS] = {"abs", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_NOT] = {"not", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_FLOOR] = {"floor", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_CEIL] = {"ceil", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_TRUNC] = {"trunc", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_ROUND] = {"round", CLASS_ELEMENTWISE, 1, 1},
    [PRIM_SQRT] = {"sqrt", CLASS_ELEMENTWISE, 1, 6},
    [PRIM_MATH] = {"math", CLASS_ELEMENTWISE, 1, 20},
    [PRIM_ADD] = {"add", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_SUBTRACT] = {"subtract", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_MULTIPLY] = {"multiply", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_DIVIDE] = {"divide", CLASS_ELEMENTWISE, 2, 4},
    [PRIM_FLOOR_DIVIDE] = {"floor_divide", CLASS_ELEMENTWISE, 2, 30},
    [PRIM_REMAINDER] = {"remainder", CLASS_ELEMENTWISE, 2, 30},
    [PRIM_FMOD] = {"fmod", CLASS_ELEMENTWISE, 2, 30},
    [PRIM_POW] = {"pow", CLASS_ELEMENTWISE, 2, 30},
    [PRIM_MATH2] = {"math2", CLASS_ELEMENTWISE, 2, 20},
    [PRIM_MAXIMUM] = {"maximum", CLASS_ELEMENTWISE, 2, 2},
    [PRIM_MINIMUM] = {"minimum", CLASS_ELEMENTWISE, 2, 2},
    [PRIM_AND] = {"and", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_OR] = {"or", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_XOR] = {"xor", CLASS_ELEMENTWISE, 2, 1},
    [PRIM_SHIFT_LEFT] = {"shift_left", CLASS_ELEMENTWISE, 2, 2},
    [PRIM_SHIFT_RIGHT] = {"shift_right", CLASS_ELEMENTWISE, 2, 2},
    [PRIM_EQUAL] = {"equal", CLASS_ELEMENTWISE, 2, 1, .compares = true},
    [PRIM_NOT_EQUAL] = {"not_equal", CLASS_ELEMENTWISE, 2, 1, .compares = true},
    [PRIM_LESS] = {"less", CLASS_ELEMENTWISE, 2, 1, .compares = true},
    [PRIM_LESS_EQUAL] = {"less_equal", CLASS_ELEMENTWISE, 2, 1, .compares = true},
    [PRIM_WHERE] = {"where", CLASS_ELEMENTWISE, 3, 1},
    [PRIM_RANDOM] = {"random", CLASS_ELEMENTWISE, 2, 60},
    [PRIM_BIT_FIELD] = {"bit_field", CLASS_ELEMENTWISE, 2, 2, .unpacks = true},
    [PRIM_DOT_BYTES] = {"dot_bytes", CLASS_ELEMENTWISE, 2, 2, .unpacks = true},
    [PRIM_CHECK_INDEX] = {"check_index", CLASS_ELEMENTWISE, 2, 4},
    [PRIM_VIEW] = {"view", CLASS_READ, 1, 0, .has_layout = true, .is_incidental = true},
    [PRIM_GATHER] = {"gather", CLASS_READ, 2, 8, .has_layout = true},
    [PRIM_WORDS] = {"words", CLASS_READ, 1, 0},
    [PRIM_UPDATE] = {"update", CLASS_WRITE, 2, 0, .has_layout = true},
    [PRIM_SCATTER] = {"scatter", CLASS_WRITE, 3, 8, .has_layout = true},
    [PRIM_REDUCE] = {"reduce", CLASS_ALONG_AXES, 1, 1},
    [PRIM_CONTRACT] = {"contract", CLASS_ALONG_AXES, 2, 1},
    [PRIM_SCAN] = {"scan", CLASS_ALONG_AXES, 1, 4},
    [PRIM_SORT] = {"sort", CLASS_ALONG_AXES, 1, 100},
    [PRIM_ARGSORT] = {"argsort", CLASS_ALONG_AXES, 1, 100},
    [PRIM_DFT] = {"dft", CLASS_ALONG_AXES, 1, 20},
};

const char *const math_function_names[MATH_FUNCTION_COUNT] = {
    [MATH_EXP] = "exp",           [MATH_EXPM1] = "expm1",
    [MATH_LOG] = "log",           [MATH_LOG1P] = "log1p",
    [MATH_LOG2] = "log2",         [MATH_LOG10] = "log10",
    [MATH_SIN] = "sin",           [MATH_COS] = "cos",
    [MATH_TAN] = "tan",           [MATH_ASIN] = "asin",
    [MATH_ACOS] = "acos",         [MATH_ATAN] = "atan",
    [MATH_SINH] = "sinh",         [MATH_COSH] = "cosh",
    [MATH_TANH] = "tanh",         [MATH_ASINH] = "asinh",
    [MATH_ACOSH] = "acosh",       [MATH_ATANH] = "atanh",
    [MATH_ERF] = "erf",           [MATH_ERFC] = "erfc",
    [MATH_LGAMMA] = "lgamma",     [MATH_NORMAL_CDF] = "normal_cdf",
    [MATH_ATAN2] = "atan2",       [MATH_HYPOT] = "hypot",
    [MATH_COPYSIGN] = "copysign", [MATH_NEXTAFTER] = "nextafter",
};

const char *prim_name(Prim prim, uint64_t attribute) {
  if (prim == PRIM_MATH || prim == PRIM_MATH2) return math_function_names[attribute];
  return prim_table[prim].name;
}

bool prim_dft_takes(int64_t n) {
  if (n < 2 || n > DFT_MAX_LENGTH) return false;
  for (int factor = 2; factor <= DFT_MAX_PRIME; factor++)
    while (n % factor == 0)
      n /= factor;
  return n == 1;
}
