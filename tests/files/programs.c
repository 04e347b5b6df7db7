/* Saved programs. */
#include "tests/files/fixture.h"
#include "tests/trust/trust.h"

static lt_program *capture(lt_tensor *(*function)(lt_tensor *x), lt_tensor *example) {
  lt_tensor *stand_in;
  ASSERT_OK(lt_capture_begin(&example, 1, &stand_in));
  lt_tensor *result = function(stand_in);
  lt_program *program = lt_capture_end(&result, 1);
  ck_assert_msg(program, "%s", lt_last_error());
  return program;
}

static lt_tensor *run(lt_program *program, lt_tensor *x) {
  lt_tensor *result = NULL;
  lt_program_run(program, &x, 1, &result, 1);
  return result;
}

static lt_tensor *weight, *total;

static lt_tensor *accumulate(lt_tensor *x) {
  lt_add_inplace(total, lt_multiply(x, weight));
  return lt_negative(x);
}

static lt_tensor *look_up(lt_tensor *indices) {
  return lt_take(lt_add(total, weight), indices, 0);
}

static const char *const names[] = {"accumulate", "look up"};

static const char *save_both(const char *kernels) {
  const char *path = scratch_path("both.lt");
  weight = FLOATS(2, 3);
  total = lt_negative(FLOATS(-10, -20));
  ASSERT_OK(lt_label_push("table"));
  lt_program *programs[] = {capture(accumulate, FLOATS(0, 0)), capture(look_up, INTEGERS(0))};
  ASSERT_OK(lt_label_pop());
  ASSERT_OK(
      lt_program_save(path, names, programs, 2, (const char *[]){"key", "value", NULL}, kernels));
  lt_program_release(programs[0]);
  lt_program_release(programs[1]);
  return path;
}

TEST_EACH(the_programs_of_a_file_share_state_and_outlive_it_on_any_device, 2) {
  ASSERT_OK(lt_scope_begin());
  lt_file *file = must_open(save_both("native"));
  ASSERT_OK(lt_setting_set("LT_DEVICE", _i ? "strict" : "cpu"));
  lt_program *adds = lt_file_program(file, names[0], NULL, LT_LOAD_NATIVE_CODE),
             *reads = lt_file_program(file, names[1], NULL, 0);
  lt_file_close(file);
  ck_assert_int_eq(lt_counter_value("SavedKernelLoads") > 0, !_i);
  ASSERT_FLOATS(run(reads, INTEGERS(1)), 23);
  ASSERT_FLOATS(run(adds, FLOATS(1, 2)), -1, -2);
  ASSERT_FLOATS(run(reads, INTEGERS(-1)), 29);
  ASSERT_FLOATS(total, 10, 20);
  ck_assert_int_eq(lt_to_host(run(reads, INTEGERS(2)), &(float){0}, sizeof(float)), LT_ERROR_INDEX);
  ck_assert_str_eq(lt_last_error(),
                   "lt_take: an index is out of range: 2, for an extent of 2; in table");
  ck_assert_int_eq(lt_program_run(reads, &total, 1, &weight, 1), LT_ERROR_MISMATCH);
  lt_program_release(adds);
  lt_program_release(reads);
  ASSERT_OK(lt_scope_end());
  ck_assert_int_eq(mapping_count(), 0);
}

SCOPED_TEST(a_file_and_a_program_say_what_they_hold) {
  lt_file *file = must_open(save_both(" Native, sse,"));
  char text[1024];
  ASSERT_OK(lt_file_describe(file, text, sizeof text, NULL));
  ASSERT_CONTAINS(text, "argument 0: float32 [2]\n  result 0: float32 [2]\n  writes to state of 8");
  ASSERT_CONTAINS(text, "kernels for \"sse\"");
  ASSERT_CONTAINS(text, "weights: 16 bytes, in 2 tensors\n");
  ASSERT_OK(lt_file_metadata(file, "key", text, sizeof text, NULL));
  ck_assert_str_eq(text, "value");
  ck_assert_int_eq(lt_file_entry_kind(file, names[1]), LT_ENTRY_PROGRAM);
  ck_assert_ptr_null(lt_file_tensor(file, names[1], NULL));
  ASSERT_ERROR(LT_ERROR_DTYPE, "so it needs lt_file_program");
  ck_assert_ptr_null(lt_file_program(file, names[1], NULL, 4));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "'look up': the flags 0x4 are unknown");

  lt_program *program = lt_file_program(file, names[1], NULL, 0);
  const int64_t *shape;
  size_t rank;
  ck_assert_int_eq(lt_program_argument(program, 0, &shape, &rank), LT_INT64);
  ck_assert(rank == 1 && shape[0] == 1);
  ck_assert_int_eq(lt_program_result(program, 0, NULL, NULL), LT_FLOAT32);
  ck_assert_int_eq(lt_program_result(program, 1, &shape, &rank), 0);
  ck_assert_int_eq(lt_program_argument(NULL, 0, NULL, NULL), 0);
  lt_program_release(program);
  lt_file_close(file);
}

static lt_status save_one(lt_program *program, const char *name, const char *key,
                          const char *kernels) {
  lt_status status = lt_program_save(scratch_path("one.lt"), &name, &program, 1,
                                     (const char *[]){key, "", NULL}, kernels);
  lt_program_release(program);
  return status;
}

SCOPED_TEST(what_cannot_be_saved_is_named_and_leaves_no_file) {
  lt_tensor *x = FLOATS(1, 2, 3);
  save_one(capture(lt_negative, number(1)), "f", NULL, NULL);
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "argument 0 is a weak scalar");
  save_one(capture(lt_negative, lt_flip(x, NULL, 0)), "f", NULL, NULL);
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "argument 0 was not contiguous");
  save_one(capture(lt_negative, x), "#f", NULL, NULL);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "begins with #");
  save_one(capture(lt_negative, x), "f", "lazytensor.format", NULL);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "belongs to the format");
  save_one(capture(lt_negative, x), "f", NULL, "avx2,neon");
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "not 'neon'");
  lt_clear_error();
  save_one(NULL, "f", NULL, NULL);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_program_save: a program is NULL");
  ck_assert_int_eq(files_in(scratch_root), 0);
}

/* Whether both programs load. If they do, their results must be right. */
static bool loads_and_is_right(const char *path) {
  lt_clear_error();
  lt_file *file = lt_file_open(path);
  lt_program *adds = lt_file_program(file, names[0], NULL, LT_LOAD_NATIVE_CODE),
             *reads = lt_file_program(file, names[1], NULL, LT_LOAD_NATIVE_CODE);
  lt_file_close(file);
  if (adds && reads) {
    REQUIRE(lt_scope_begin() == LT_OK);
    REQUIRE(run(adds, FLOATS(1, 2)) && value_of(run(reads, INTEGERS(0))) == 14);
    REQUIRE(value_of(run(reads, INTEGERS(1))) == 29 && lt_scope_end() == LT_OK);
  } else {
    REQUIRE(strncmp(lt_last_error(), "lt_file_", 8) == 0 && strstr(lt_last_error(), "both.lt"));
  }
  lt_program_release(adds);
  lt_program_release(reads);
  return adds && reads;
}

SCOPED_TEST(a_flipped_bit_or_a_truncation_is_an_error_or_a_recompile) {
  const char *path = save_both("native");
  int file = open(path, O_RDWR | O_CLOEXEC), loaded = 0;
  off_t size = lseek(file, 0, SEEK_END);
  for (off_t bit = 0; bit < 8 * size; bit += is_exhaustive() ? 1 : 11) {
    uint8_t byte;
    REQUIRE(pread(file, &byte, 1, bit / 8) == 1);
    REQUIRE(pwrite(file, &(uint8_t){byte ^ 1 << bit % 8}, 1, bit / 8) == 1);
    loaded += loads_and_is_right(path);
    REQUIRE(pwrite(file, &byte, 1, bit / 8) == 1);
  }
  ck_assert_int_gt(loaded, 0); /* those in the kernels */
  ck_assert(loads_and_is_right(path));
  while ((size -= 7) >= 0)
    REQUIRE(ftruncate(file, size) == 0 && !loads_and_is_right(path));
  close(file);
}

static lt_file *shared_file;

static void *load_and_run(void *unused) {
  REQUIRE(lt_scope_begin() == LT_OK);
  lt_program *program = lt_file_program(shared_file, names[1], NULL, LT_LOAD_NATIVE_CODE);
  REQUIRE(value_of(run(program, INTEGERS(0))) == 12);
  lt_program_release(program);
  return unused;
}

SCOPED_TEST(threads_load_from_one_file_at_once) {
  shared_file = must_open(save_both("native"));
  run_threads(MAX_THREADS, load_and_run);
  lt_file_close(shared_file);
}
