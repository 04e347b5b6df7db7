/* Valid arguments for any op, chosen by the type and name of each parameter. */
#include "samples.h"

#include "ir/dtype.h"
#include "support/integers.h"

#include <string.h>

/* A tensor's shape, a list, or one number. A NULL `op` means any. */
typedef struct Choice {
  const char *op, *parameter;
  size_t count;
  int64_t values[3];
  lt_dtype dtype;
} Choice;

static const Choice cube = {.count = 3, .values = {2, 2, 2}}, one = {.count = 1, .values = {1}};

/* Otherwise shapes are `cube`, and lists and integers are `one`. The first match counts. */
static const Choice choices[] = {
    {"embedding", "weight", 2, {2, 2}},
    {"linear", "weight", 2, {2, 2}},
    {"conv", "weight", 3, {2, 2, 2}},
    {"conv_transpose", "weight", 3, {2, 2, 2}},
    {"scaled_dot_product_attention", "value", 3, {2, 2, 2}},
    {"permute_dims", "axes", 3, {2, 0, 1}},
    {"squeeze", "axes", 0},
    {"as_strided", "strides", 3, {1, 2, 4}},
    {"searchsorted", "sorter", 3, {2, 2, 2}, LT_INT64},
    {"scaled_dot_product_attention", "key", 3, {2, 2, 2}},
    {"cached_attention", "key", 3, {2, 2, 2}},
    {"cached_attention", "value", 3, {2, 2, 2}},
    {"cached_attention", "key_count", 0, {0}, LT_INT64},
    {"rotary_embedding", "positions", 1, {2}, LT_INT64},
    {"rotary_embedding", "frequencies", 1, {1}},
    {"dynamic_slice", "start", 0, {0}, LT_INT64},
    {"dynamic_update", "start", 0, {0}, LT_INT64},
    {"linalg_cross", "a", 3, {2, 2, 3}},
    {"linalg_cross", "b", 3, {2, 2, 3}},
    {NULL, "rtol", 0, {0}, LT_FLOAT32},
    {NULL, "key", 0, {0}, LT_UINT64},
    {NULL, "indices", 3, {2, 2, 2}, LT_INT64},
    {NULL, "target", 2, {2, 2}, LT_INT64},
    {NULL, "repeats", 1, {2}, LT_INT64},
    {NULL, "axis", 1, {-1}},
    {NULL, "widths", 2, {1, 1}},
    {NULL, "window", 1, {2}},
    {NULL, "weight", 1, {2}},
    {NULL, "bias", 1, {2}},
    {NULL, "mean", 1, {2}},
    {NULL, "variance", 1, {2}},
    {NULL, "padding", 1, {0}},
    {NULL, "output_padding", 1, {0}},
    {NULL, "value"},
    {NULL, "start"},
    {"linspace", "stop"},
    {NULL, "low"},
    {NULL, "first"},
    {NULL, "offset"},
};

static const Choice *choose(const OpEntry *op, const char *parameter, const Choice *otherwise) {
  for (const Choice *choice = choices; choice < choices + COUNT_OF(choices); choice++)
    if ((!choice->op || strcmp(choice->op, op->name) == 0) &&
        strcmp(choice->parameter, parameter) == 0)
      return choice;
  return otherwise;
}

bool parameter_is(const Parameter *parameter, const char *type) {
  return strcmp(parameter->type, type) == 0;
}

bool sample_is_accepted(const OpEntry *op, lt_dtype dtype) {
  static const char *const names[] = {[KIND_BOOL] = "bool",
                                      [KIND_UNSIGNED] = "integer",
                                      [KIND_SIGNED] = "integer",
                                      [KIND_FLOAT] = "float",
                                      [KIND_COMPLEX] = "complex"};
  return strstr(op->kinds, names[dtype_table[dtype].kind]) != NULL;
}

lt_dtype sample_dtype(const OpEntry *op) {
  if (sample_is_accepted(op, LT_FLOAT32)) return LT_FLOAT32;
  return sample_is_accepted(op, LT_INT32) ? LT_INT32 : LT_COMPLEX64;
}

/* Zeros are valid as indices, as counts and as any dtype. */
lt_tensor *sample_tensor(const int64_t *shape, size_t rank, lt_dtype dtype) {
  static const double zeros[512]; /* enough for 4 axes of 4 in complex128 */
  return lt_from_host(zeros, dtype, shape, rank, NULL);
}

/* Solvers refuse zeros. */
static lt_tensor *identities(lt_dtype dtype) {
  static const unsigned char bytes[] = {1, 0, 0, 1, 1, 0, 0, 1};
  return lt_astype(lt_from_host(bytes, LT_UINT8, cube.values, cube.count, NULL), dtype);
}

static Argument sample_list(Call *call, const OpEntry *op, const Parameter *parameter,
                            lt_dtype dtype) {
  if (parameter_is(parameter, "tensors")) {
    for (int i = 0; i < LIST_LENGTH; i++)
      call->tensors[i] = sample_tensor(cube.values, cube.count, dtype);
    return (Argument){.items = call->tensors, .count = LIST_LENGTH};
  }
  if (parameter_is(parameter, "subscripts")) {
    call->subscripts[0] = (lt_subscript){LT_SUBSCRIPT_SLICE, 0, INT64_MAX, 1};
    call->subscripts[1] =
        (lt_subscript){LT_SUBSCRIPT_TENSOR, .tensor = sample_tensor(cube.values, 1, LT_INT32)};
    return (Argument){.items = call->subscripts, .count = COUNT_OF(call->subscripts)};
  }
  if (parameter_is(parameter, "floats")) {
    call->reals[0] = 0.5;
    return (Argument){.items = call->reals, .count = COUNT_OF(call->reals)};
  }
  const Choice *choice =
      choose(op, parameter->name, parameter_is(parameter, "shape") ? &cube : &one);
  int64_t *items = call->integers[parameter - op->parameters];
  memcpy(items, choice->values, sizeof choice->values);
  return (Argument){.items = choice->count ? items : NULL, .count = choice->count};
}

static Argument sample_argument(Call *call, const OpEntry *op, const Parameter *parameter,
                                lt_dtype dtype) {
  static char equation[] = "a...c,ab...->cb...";
  if (parameter_is(parameter, "tensor") || parameter_is(parameter, "tensor?")) {
    const Choice *choice = choose(op, parameter->name, &cube);
    if (choice == &cube && strstr(op->name, "linalg_")) return (Argument){identities(dtype)};
    return (Argument){
        sample_tensor(choice->values, choice->count, choice->dtype ? choice->dtype : dtype)};
  }
  if (parameter_is(parameter, "int") || parameter_is(parameter, "float")) {
    int64_t value = choose(op, parameter->name, &one)->values[0];
    return (Argument){.integer = value, .real = (double)value / 2};
  }
  if (parameter_is(parameter, "dtype")) return (Argument){.integer = dtype};
  if (parameter_is(parameter, "string")) return (Argument){.items = equation};
  bool is_list =
      parameter_is(parameter, "shape") || parameter->type[strlen(parameter->type) - 1] == 's';
  return is_list ? sample_list(call, op, parameter, dtype) : (Argument){0};
}

void sample_call(Call *call, const OpEntry *op, lt_dtype dtype, Variant variant) {
  *call = (Call){.variant = variant, .out = sample_tensor(NULL, 0, LT_COMPLEX128)};
  for (int i = 0; op->parameters[i].type; i++)
    call->arguments[i] = sample_argument(call, op, &op->parameters[i], dtype);
}
