/* What holds for every op of the table. None of this computes more than it must. */
#include "ir/dtype.h"
#include "samples.h"
#include "support/integers.h"
#include "support/memory.h"
#include "tests/harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define FOR_EACH_OP(op) for (const OpEntry *op = op_entries; op < op_entries + op_entry_count; op++)

typedef struct LineCounts {
  const char *op;
  int own, copies, others;
} LineCounts;

static bool starts_with_word(const char *line, const char *word) {
  return strcspn(line, " ") == strlen(word) && strncmp(line, word, strlen(word)) == 0;
}

static void count_line(const char *topic, const char *message, void *context) {
  LineCounts *lines = context;
  ck_assert_str_eq(topic, "ops");
  if (starts_with_word(message, lines->op))
    lines->own++;
  else if (starts_with_word(message, "copy_from_and_resize"))
    lines->copies++;
  else
    lines->others++;
}

static int64_t op_counter(const char *op) {
  char name[64];
  snprintf(name, sizeof name, "lt::%s", op);
  return lt_counter_value(name);
}

static void check_counts_once(const OpEntry *op, Variant variant) {
  Call call;
  sample_call(&call, op, sample_dtype(op), variant);
  LineCounts lines = {op->name};
  lt_counters_clear();
  lt_log_set_callback(count_line, &lines);
  lt_setting_set("LT_LOG", "ops");
  lt_status status = op->call(&call);
  lt_setting_set("LT_LOG", NULL);
  ck_assert_msg(status == LT_OK, "%s", lt_last_error());
  int copies = variant != FUNCTIONAL;
  ck_assert_msg(lines.own == 1 && lines.copies == copies && lines.others == 0,
                "%s, variant %d, logs %d lines, %d copies and %d others", op->name, variant,
                lines.own, lines.copies, lines.others);
  ck_assert_int_eq(op_counter("copy_from_and_resize"), copies);
  char report[4096];
  ck_assert_int_eq(lt_metrics_report(report, sizeof report, NULL), LT_OK);
  int counters = 0;
  for (const char *found = report; (found = strstr(found, "Counter: lt::")); found++)
    counters++;
  ck_assert_msg(op_counter(op->name) == 1 && counters == 1 + copies, "%s: %s", op->name, report);
}

TEST(every_variant_raises_the_counter_of_its_op_by_one_and_logs_one_line) {
  FOR_EACH_OP(op) {
    lt_scope_begin();
    for (unsigned variant = FUNCTIONAL; variant <= INPLACE; variant *= 2)
      if (op->variants & variant) check_counts_once(op, variant);
    lt_scope_end();
  }
}

/* A failure must name the op, once and first, and leave no result. */
static lt_status call_and_check_failure(const OpEntry *op, Call *call) {
  lt_clear_error();
  lt_status status = op->call(call);
  if (status == LT_OK) return status;
  char prefix[64];
  int length = snprintf(prefix, sizeof prefix, "lt_%s: ", op->name);
  const char *message = lt_last_error();
  ck_assert_msg(strncmp(message, prefix, length) == 0 && message[length] &&
                    !strstr(message + length, "lt_") && status == lt_last_status(),
                "%s fails with status %d and \"%s\"", op->name, status, message);
  for (int i = 0; i < MAX_RESULTS; i++)
    ck_assert_ptr_null(call->results[i]);
  return status;
}

TEST(ops_take_exactly_the_dtypes_that_the_table_lists) {
  FOR_EACH_OP(op) {
    lt_scope_begin();
    for (lt_dtype dtype = LT_BOOL; dtype <= LT_COMPLEX128; dtype++) {
      Call call;
      sample_call(&call, op, dtype, FUNCTIONAL);
      lt_status status = call_and_check_failure(op, &call);
      ck_assert_msg(status == (sample_is_accepted(op, dtype) ? LT_OK : LT_ERROR_DTYPE),
                    "%s of %s gives status %d: %s", op->name, dtype_name(dtype), status,
                    lt_last_error());
    }
    lt_scope_end();
  }
}

TEST(a_null_tensor_or_list_is_refused_and_an_optional_one_is_not) {
  FOR_EACH_OP(op) {
    lt_scope_begin();
    for (int i = 0; op->parameters[i].type; i++) {
      Call call;
      sample_call(&call, op, sample_dtype(op), FUNCTIONAL);
      Argument *argument = &call.arguments[i];
      if (!argument->tensor && !argument->items) continue;
      argument->tensor = argument->items = NULL;
      const Parameter *parameter = &op->parameters[i];
      bool is_half_a_pair =
          strstr("mean variance", parameter->name) && !strcmp(op->name, "batch_norm");
      bool is_optional = parameter_is(parameter, "tensor?") && !is_half_a_pair;
      ck_assert_msg(call_and_check_failure(op, &call) == (is_optional ? LT_OK : LT_ERROR_ARGUMENT),
                    "%s with no %s: %s", op->name, parameter->name, lt_last_error());
    }
    lt_scope_end();
  }
}

TEST(a_null_from_a_failed_op_keeps_its_error) {
  FOR_EACH_OP(op) {
    if (!parameter_is(op->parameters, "tensor")) continue;
    lt_scope_begin();
    for (unsigned variant = FUNCTIONAL; variant <= INPLACE; variant *= 2) {
      if (!(op->variants & variant)) continue;
      Call call;
      sample_call(&call, op, sample_dtype(op), variant);
      call.arguments[0].tensor = lt_arange(0, 1, 0, LT_INT64, NULL);
      ck_assert_int_eq(op->call(&call), LT_ERROR_ARGUMENT);
      ck_assert_str_eq(lt_last_error(), "lt_arange: the step cannot be 0");
    }
    lt_scope_end();
  }
}

static const int64_t extreme_integers[] = {
    INT64_MIN, INT64_MIN + 1,    -(INT64_C(1) << 56), -17,           -1,       0, 2, 3, 16, 17,
    INT32_MAX, INT64_C(1) << 32, INT64_C(1) << 56,    INT64_MAX / 2, INT64_MAX};
static const double extreme_reals[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e300, 1e-300};

/* Puts the extreme in every place that the argument has for it, or else in its count. */
static void make_extreme(Call *call, const Parameter *parameter, int i, size_t extreme,
                         bool in_count) {
  Argument *argument = &call->arguments[i];
  int64_t value = extreme_integers[extreme];
  if (in_count) {
    if (argument->items == call->integers[i]) argument->count = extreme % (LT_MAX_RANK + 2) + 3;
    return;
  }
  argument->integer = value;
  argument->real = extreme_reals[extreme % COUNT_OF(extreme_reals)];
  if (parameter_is(parameter, "floats")) call->reals[0] = argument->real;
  for (size_t item = 0; item < COUNT_OF(call->integers[i]); item++)
    call->integers[i][item] = value;
  if (parameter_is(parameter, "subscripts"))
    call->subscripts[0] = (lt_subscript){extreme % 2, value, ~value, value};
}

/* The sanitizers make this a test of overflow too. */
TEST_EACH(extreme_numbers_give_a_result_or_a_named_error, 2) {
  FOR_EACH_OP(op) {
    lt_scope_begin();
    for (int i = 0; op->parameters[i].type; i++)
      for (size_t extreme = 0; extreme < COUNT_OF(extreme_integers); extreme++) {
        Call call;
        sample_call(&call, op, sample_dtype(op), FUNCTIONAL);
        if (call.arguments[i].tensor) break;
        make_extreme(&call, &op->parameters[i], i, extreme, _i);
        call_and_check_failure(op, &call);
      }
    lt_scope_end();
  }
}

static lt_tensor *odd_tensor(int kind, lt_dtype dtype) {
  static const struct {
    size_t rank;
    int64_t shape[LT_MAX_RANK];
  } shapes[] = {
      {0},
      {1, {0}},
      {1, {3}},
      {3, {0, 2, 2}},
      {3, {2, 0, 2}},
      {3, {2, 2, 0}},
      {3, {1, 1, 1}},
      {3, {0, INT64_C(1) << 55, 2}},
      {LT_MAX_RANK, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2}},
  };
  if ((size_t)kind == COUNT_OF(shapes)) return lt_scalar_i64(1);
  if ((size_t)kind > COUNT_OF(shapes)) return NULL;
  size_t skipped = dtype_is(dtype, KIND_COMPLEX) && shapes[kind].rank == LT_MAX_RANK;
  return sample_tensor(shapes[kind].shape + skipped, shapes[kind].rank - skipped, dtype);
}

/* Replaces the tensor `chosen`, or all if it is past the last. False when there is no such kind. */
static bool make_odd(Call *call, const OpEntry *op, int chosen, int kind) {
  for (int i = 0; op->parameters[i].type; i++) {
    if (i != chosen && op->parameters[chosen].type) continue;
    lt_tensor **tensor =
        parameter_is(&op->parameters[i], "tensors") ? call->tensors : &call->arguments[i].tensor;
    if (*tensor && !(*tensor = odd_tensor(kind, lt_tensor_dtype(*tensor)))) return false;
  }
  return odd_tensor(kind, LT_BOOL) != NULL;
}

TEST_EACH(odd_shapes_give_a_result_or_a_named_error, 2) {
  FOR_EACH_OP(op) {
    lt_scope_begin();
    lt_dtype dtype = _i && sample_is_accepted(op, LT_COMPLEX64) ? LT_COMPLEX64 : sample_dtype(op);
    for (int i = 0; i == 0 || op->parameters[i - 1].type; i++) {
      Call call;
      for (int kind = 0; sample_call(&call, op, dtype, FUNCTIONAL), make_odd(&call, op, i, kind);
           kind++)
        call_and_check_failure(op, &call);
    }
    lt_scope_end();
  }
}

TEST_EACH(every_failed_allocation_is_reported, 2) {
  FOR_EACH_OP(op) {
    lt_dtype dtype = _i && sample_is_accepted(op, LT_COMPLEX64) ? LT_COMPLEX64 : sample_dtype(op);
    bool syncs = strstr(op->name, "unique") || strstr("nonzero repeat", op->name);
    /* The scope stays open, so that freed handles cannot stand in for new allocations. */
    lt_scope_begin();
    for (int64_t successes = 0; !syncs; successes++) {
      Call call;
      sample_call(&call, op, dtype, FUNCTIONAL);
      memory_fail_after(successes);
      lt_status status = call_and_check_failure(op, &call);
      bool was_reached = memory_fail_after(-1) == -1;
      ck_assert_msg(status == LT_OK || (was_reached && status == LT_ERROR_MEMORY), "%s",
                    lt_last_error());
      if (!was_reached) break;
    }
    lt_scope_end();
  }
}
