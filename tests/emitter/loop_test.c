/* The loop IR: what it folds, what it refuses, and what its kernels compute. */
#include "tests/emitter/kernel.h"
#include "tests/trial.h"

typedef struct Printing {
  KernelBuilder *build;
  int row;
  Text *text;
} Printing;

static void build_and_print(Arena *arena, const void *context) {
  const Printing *printing = context;
  LoopBuilder *b = loop_begin(arena);
  printing->build(b, &printing->row);
  loop_print(b, printing->text);
}

static lt_status print(KernelBuilder *build, int row, Text *text) {
  *text = (Text){0};
  return trial_run(build_and_print, &(Printing){build, row, text});
}

static void build_foldable(LoopBuilder *b, const void *context) {
  (void)context;
  Value x = loop_buffer_argument(b, TYPE_F32);
  Value i = loop_for(b, loop_int(0), loop_div_up(b, loop_int(33), loop_int(4)), loop_int(1));
  Value index = loop_add(b, loop_mul(b, i, loop_int(1)), loop_mul(b, loop_int(0), i));
  loop_store(b, x, loop_int(0), loop_mul(b, loop_load(b, x, index, 4), loop_int(0)));
  loop_end(b);
}

TEST(integer_identities_are_folded_and_float_ones_are_not) {
  Text text;
  ck_assert_int_eq(print(build_foldable, 0, &text), LT_OK);
  ck_assert_str_eq(text_string(&text), "%0: f32 global* = argument 0\n"
                                       "%1: i64 = for 0, 9, 1\n"
                                       "  %2: f32 global* = advance %0, %1\n"
                                       "  %3: f32x4 = load %2\n"
                                       "  %4: f32x4 = mul %3, 0\n"
                                       "  store %0, %4\n"
                                       "end\n");
  text_free(&text);
}

static const char *const broken_rules[] = {"differ in type", "differ in lanes", "outside its scope",
                                           "needs a loop",   "nothing to end",  "out of range",
                                           "8 or 16 lanes",  "needs a pointer"};

static void build_malformed(LoopBuilder *b, const void *context) {
  Value x = loop_buffer_argument(b, TYPE_F32), n = loop_scalar_argument(b, TYPE_I32);
  Value four = loop_load(b, x, n, 4), i = loop_for(b, loop_int(0), n, loop_int(1));
  loop_end(b);
  switch (*(const int *)context) {
  case 0: loop_add(b, four, n); break;
  case 1: loop_add(b, four, loop_load(b, x, n, 8)); break;
  case 2: loop_add(b, i, n); break;
  case 3: loop_break_if(b, loop_bool(true)); break;
  case 4: loop_end(b); break;
  case 5: loop_extract(b, four, loop_int(4)); break;
  case 6: loop_load(b, x, n, 5); break;
  default: loop_load(b, n, n, 1);
  }
}

TEST_EACH(a_malformed_kernel_is_an_error_that_names_the_rule, COUNT_OF(broken_rules)) {
  Text text;
  ck_assert_int_eq(print(build_malformed, _i, &text), LT_ERROR_COMPILE);
  ck_assert_msg(strstr(error_message(), broken_rules[_i]), "%s", error_message());
}

static void build_collatz(LoopBuilder *b, const void *context) {
  (void)context;
  Value numbers = loop_buffer_argument(b, TYPE_I32), one = loop_int(1);
  Value i = loop_for(b, loop_group_id(b, 0), loop_int(4), loop_group_count(b, 0));
  Variable n = loop_variable(b, loop_load(b, numbers, i, 1));
  Variable steps = loop_variable(b, loop_number(TYPE_I32, 0));
  loop_repeat(b);
  loop_if(b, loop_equal(b, loop_rem(b, loop_get(b, n), loop_int(2)), one));
  loop_break_if(b, loop_equal(b, loop_get(b, n), one));
  loop_set(b, n, loop_fma(b, loop_get(b, n), loop_int(3), one));
  loop_else(b);
  loop_set(b, n, loop_div(b, loop_get(b, n), loop_int(2)));
  loop_end(b);
  loop_set(b, steps, loop_add(b, loop_get(b, steps), one));
  loop_end(b);
  loop_store(b, numbers, i, loop_get(b, steps));
  loop_end(b);
}

TEST(loops_branches_and_breaks_nest) {
  int32_t numbers[] = {1, 6, 27, 97}, steps[] = {0, 8, 111, 118};
  kernel_run(build_collatz, NULL, (void *[]){numbers, NULL}, 3);
  ck_assert_mem_eq(numbers, steps, sizeof steps);
}

static void build_sums_of_steps(LoopBuilder *b, const void *context) {
  (void)context;
  Value numbers = loop_buffer_argument(b, TYPE_I64), i = loop_group_id(b, 0);
  Variable sum = loop_variable(b, loop_int(0));
  Value step = loop_for_nonempty(b, loop_int(2), loop_load(b, numbers, i, 1), loop_int(3));
  loop_set(b, sum, loop_add(b, loop_get(b, sum), step));
  loop_end(b);
  loop_store(b, numbers, i, loop_get(b, sum));
}

TEST(a_loop_that_is_known_to_run_stops_before_its_end) {
  int64_t numbers[] = {3, 5, 6, 12}, sums[] = {2, 2, 2 + 5, 2 + 5 + 8 + 11};
  kernel_run(build_sums_of_steps, NULL, (void *[]){numbers, NULL}, 4);
  ck_assert_mem_eq(numbers, sums, sizeof sums);
}

static void build_lanes(LoopBuilder *b, const void *context) {
  (void)context;
  Value data = loop_buffer_argument(b, TYPE_I32);
  Value x = loop_load(b, data, loop_int(0), 4), lane = loop_extract(b, x, loop_int(0));
  Value y = loop_insert(b, loop_ramp(b, TYPE_I32, 4), lane, loop_extract(b, x, lane));
  loop_store(b, data, loop_int(0), loop_shuffle(b, x, y, (int[]){7, 6, 5, 4, 3, 2, 1, 0}, 8));
  Value is_large = loop_greater(b, x, loop_int(25));
  loop_store(b, data, loop_int(8), loop_convert(b, loop_any(b, is_large), TYPE_I32));
  loop_store(b, data, loop_int(9), loop_convert(b, loop_all(b, is_large), TYPE_I32));
  loop_store(b, data, loop_int(10), arithmetic_combine_lanes(b, PRIM_ADD, LT_INT32, x));
}

TEST(lanes_move_as_told) {
  int32_t data[11] = {2, 10, 20, 30}, expected[] = {3, 20, 1, 0, 30, 20, 10, 2, 1, 0, 62};
  kernel_run(build_lanes, NULL, (void *[]){data, NULL}, 1);
  ck_assert_mem_eq(data, expected, sizeof expected);
}

static void build_indexed(LoopBuilder *b, const void *context) {
  (void)context;
  Value data = loop_buffer_argument(b, TYPE_I16), zero = loop_int(0), three = loop_int(3);
  Value scratch = loop_private_array(b, TYPE_I16, 4), ramp = loop_ramp(b, TYPE_I32, 4);
  loop_prefetch(b, data, loop_int(1 << 30));
  loop_store(b, scratch, zero, loop_gather(b, data, loop_mul(b, ramp, loop_int(2)), three));
  Value second = loop_private_array(b, TYPE_I16, 4);
  loop_store(b, second, zero, loop_load(b, scratch, zero, 4));
  Value picked = loop_load(b, second, zero, 4);
  loop_scatter(b, data, loop_div(b, ramp, loop_int(2)), picked, three);
  loop_store_stream(b, data, loop_int(5), picked);
}

TEST(gathers_and_scatters_touch_only_the_first_lanes_in_order) {
  int16_t data[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, expected[] = {3, 5, 3, 4, 5, 1, 3, 5, 0};
  kernel_run(build_indexed, NULL, (void *[]){data, NULL}, 1);
  ck_assert_mem_eq(data, expected, sizeof expected);
}
