/* OpenCL.std's functions against libm's of the next higher precision, on every kind of value. */
#include "tests/driver/rig.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool wants_single;

static long double next_after(long double x, long double y) {
  return wants_single ? nextafterf((float)x, (float)y) : nextafter((double)x, (double)y);
}

static const struct {
  const char *name;
  int ulps;
  long double (*unary)(long double);
  long double (*binary)(long double, long double);
} functions[] = {
    {"sqrt", 1, sqrtl},
    {"fabs", 0, fabsl},
    {"floor", 0, floorl},
    {"ceil", 0, ceill},
    {"trunc", 0, truncl},
    {"rint", 0, rintl},
    {"round", 0, roundl},
    {"exp", 1, expl},
    {"expm1", 1, expm1l},
    {"log", 1, logl},
    {"log2", 1, log2l},
    {"log10", 1, log10l},
    {"log1p", 1, log1pl},
    {"sin", 1, sinl},
    {"cos", 1, cosl},
    {"tan", 1, tanl},
    {"asin", 1, asinl},
    {"acos", 1, acosl},
    {"atan", 1, atanl},
    {"sinh", 2, sinhl},
    {"cosh", 2, coshl},
    {"tanh", 1, tanhl},
    {"asinh", 2, asinhl},
    {"acosh", 2, acoshl},
    {"atanh", 1, atanhl},
    {"erf", 1, erfl},
    {"erfc", 4, erfcl},
    {"lgamma", 4, lgammal},
    {"pow", 1, NULL, powl},
    {"atan2", 1, NULL, atan2l},
    {"hypot", 1, NULL, hypotl},
    {"fmod", 0, NULL, fmodl},
    {"nextafter", 0, NULL, next_after},
    {"copysign", 0, NULL, copysignl},
    /* The CPU_ONLY_COUNT that the library never asks of a GPU. */
    {"exp2", 1, exp2l},
    {"exp10", 2, exp10l},
    {"cbrt", 1, cbrtl},
    {"tgamma", 4, tgammal},
    {"remainder", 0, NULL, remainderl},
};

enum { COUNT = 4096, GPU_EXTRA_ULPS = 2, CPU_ONLY_COUNT = 5 };

/* Whether the test is of the NVIDIA device's functions, compiled for the CPU. */
static bool is_gpu_math;

typedef struct Values {
  bool is_single;
  union {
    float singles[COUNT];
    double doubles[COUNT];
  };
} Values;

static long double value_at(const Values *values, int i) {
  return values->is_single ? values->singles[i] : values->doubles[i];
}

/* Edge cases, then values of ordinary size and of any size by turns. */
static void fill(Values *values, bool is_single, int stride) {
  static const double edges[] = {0,   -0.0, 1,   -1,    0.5,     2.5,     INFINITY, -INFINITY,
                                 NAN, 89,   -89, 710.2, FLT_MAX, DBL_MAX, 1e-45,    5e-324};
  int edge_count = COUNT_OF(edges), exponents = is_single ? 140 : 1050;
  values->is_single = is_single;
  for (int i = 0; i < COUNT; i++) {
    double unit = 2 * drand48() - 1;
    int exponent = i % 2 ? (int)(lrand48() % 8) : (int)(lrand48() % (2 * exponents)) - exponents;
    double x = i < edge_count * edge_count ? edges[i / stride % edge_count] : ldexp(unit, exponent);
    if (is_single)
      values->singles[i] = (float)x;
    else
      values->doubles[i] = x;
  }
}

static void apply(int function, int lanes, Values *x, Values *y, Values *result) {
  const char *name = functions[function].name, *element = x->is_single ? "float" : "double";
  bool is_binary = functions[function].binary;
  char type[32], code[16], symbol[96], second[48] = "", ir[2048];
  snprintf(type, sizeof type, lanes > 1 ? "<%2$d x %1$s>" : "%1$s", element, lanes);
  snprintf(code, sizeof code, lanes > 1 ? "Dv%2$d_%1$c" : "%1$c", element[0], lanes);
  snprintf(symbol, sizeof symbol, "_Z%zu__spirv_ocl_%s%s%s", strlen(name) + strlen("__spirv_ocl_"),
           name, code,
           !is_binary  ? ""
           : lanes > 1 ? "S_"
                       : code);
  if (is_binary) snprintf(second, sizeof second, ", %s %%y", type);
  snprintf(ir, sizeof ir,
           "declare spir_func %1$s @%2$s(%1$s %%x%3$s)"
           "define spir_kernel void @k(%1$s^ %%xs, %1$s^ %%ys, %1$s^ %%rs) {"
           "  %%i = call i64 @group(i32 0)"
           "  %%px = getelementptr %1$s, %1$s^ %%xs, i64 %%i %%x = load %1$s, %1$s^ %%px, align 4"
           "  %%py = getelementptr %1$s, %1$s^ %%ys, i64 %%i %%y = load %1$s, %1$s^ %%py, align 4"
           "  %%r = call %1$s @%2$s(%1$s %%x%3$s)"
           "  %%pr = getelementptr %1$s, %1$s^ %%rs, i64 %%i store %1$s %%r, %1$s^ %%pr, align 4"
           "  ret void }",
           type, symbol, second);
  result->is_single = x->is_single;
  OK(RUN(rig_kernel_with_flags(ir, is_gpu_math ? CPU_EXTENSION_GPU_MATH_FLAG : NULL), COUNT / lanes,
         x->doubles, y->doubles, result->doubles));
}

static bool is_close(long double got, long double exact, bool is_single, int ulps) {
  long double rounded = is_single ? (float)exact : (double)exact;
  if (isnan(rounded) || isnan(got)) return isnan(rounded) && isnan(got);
  if (got == rounded) return !signbit(got) == !signbit(rounded);
  long double unit = is_single ? fmaxl(ldexpl(FLT_EPSILON, ilogbl(exact)), FLT_TRUE_MIN)
                               : fmaxl(ldexpl(DBL_EPSILON, ilogbl(exact)), DBL_TRUE_MIN);
  return isfinite(got) && fabsl(got - rounded) <= ulps * unit;
}

static void check_function(int function, int lanes, bool is_single) {
  int ulps =
      functions[function].ulps + (is_gpu_math && functions[function].ulps ? GPU_EXTRA_ULPS : 0);
  static Values x, y, result, of_scalars;
  wants_single = is_single;
  fill(&x, is_single, 1);
  fill(&y, is_single, 16);
  apply(function, lanes, &x, &y, &result);
  apply(function, 1, &x, &y, &of_scalars);
  for (int i = 0; i < COUNT; i++) {
    long double a = value_at(&x, i), b = value_at(&y, i), got = value_at(&result, i);
    long double exact =
        functions[function].unary ? functions[function].unary(a) : functions[function].binary(a, b);
    if (!is_close(got, exact, is_single, ulps) ||
        !is_close(value_at(&of_scalars, i), exact, is_single, ulps))
      ck_abort_msg("%s%s(%.17Lg, %.17Lg) is %.17Lg, or as a scalar %.17Lg, not %.17Lg",
                   functions[function].name, is_single ? "f" : "", a, b, got,
                   value_at(&of_scalars, i), exact);
  }
}

TEST_EACH(functions_are_accurate_at_every_width, 3 * COUNT_OF(functions)) {
  static const char *const levels[] = {"sse", "avx2", "avx512"};
  setenv(CPU_EXTENSION_FEATURES_VARIABLE, levels[_i % 3], true);
  rig_open("cpu", false);
  check_function(_i / 3, 16, true);
  check_function(_i / 3, 2 << _i % 4, false);
}

TEST_EACH(the_nvidia_devices_functions_are_accurate, COUNT_OF(functions) - CPU_ONLY_COUNT) {
  const char *name = functions[_i].name;
  rig_open("cpu", false);
  is_gpu_math = true;
  check_function(_i, 2, true);
  /* docs/nvidia.md lists these two as inexact for some doubles. */
  if (strcmp(name, "lgamma") != 0 && strcmp(name, "fmod") != 0) check_function(_i, 2, false);
}
