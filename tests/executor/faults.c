/* Indices out of range. */
#include "tests/tensors.h"

static void assert_failed(lt_tensor *tensor, const char *message) {
  float values[4];
  ck_assert_int_eq(lt_to_host(tensor, values, sizeof values), LT_ERROR_INDEX);
  ck_assert_str_eq(lt_last_error(), message);
}

SCOPED_TEST(a_fault_spoils_only_what_depends_on_it) {
  lt_tensor *x = FLOATS(1, 2), *good = lt_take(x, INTEGERS(-1), 0);
  lt_tensor *bad = lt_negative(lt_gather(x, INTEGERS(2), 0));
  ASSERT_OK(lt_sync());
  ASSERT_FLOATS(good, 2);
  assert_failed(bad, "lt_gather: an index is out of range: 2, for an extent of 2");
  lt_tensor *later = lt_add(bad, good), *unrelated = lt_add(x, good);
  ASSERT_OK(lt_sync());
  assert_failed(later, "lt_gather: an index is out of range: 2, for an extent of 2");
  ASSERT_FLOATS(unrelated, 3, 4);
}

SCOPED_TEST(a_wait_reports_a_fault_once_unless_a_read_did) {
  lt_tensor *x = FLOATS(1, 2);
  lt_take(x, INTEGERS(5), 0);
  ASSERT_OK(lt_sync());
  lt_take(x, INTEGERS(0), 0);
  ASSERT_OK(lt_sync());
  ck_assert_int_eq(lt_wait(), LT_ERROR_INDEX);
  ASSERT_ERROR(LT_ERROR_INDEX, "lt_take");
  ASSERT_OK(lt_wait());
  assert_failed(lt_take(x, INTEGERS(-3), 0),
                "lt_take: an index is out of range: -3, for an extent of 2");
  ASSERT_OK(lt_wait());
}

SCOPED_TEST(a_failed_tensor_can_be_overwritten) {
  lt_tensor *bad = lt_take(FLOATS(1, 2), INTEGERS(INT64_MIN, 1), 0);
  assert_failed(lt_flip(bad, NULL, 0),
                "lt_take: an index is out of range: -9223372036854775808, for an extent of 2");
  ASSERT_OK(lt_assign(bad, number(4)));
  ASSERT_FLOATS(bad, 4, 4);
}

SCOPED_TEST(a_cache_is_recovered_in_place_with_the_good_writes_around_a_bad_one) {
  const char *message = "lt_dynamic_update: an index is out of range: 4, for an extent of 4";
  lt_tensor *cache = FLOATS(1, 2, 3, 4), *front = slice(cache, 0, 1);
  static const int64_t places[] = {1, 4, 3};
  for (int i = 0; i < 3; i++) {
    ASSERT_OK(lt_scope_begin());
    ASSERT_OK(lt_dynamic_update_inplace(cache, FLOATS(9), lt_scalar_i64(places[i]), 0));
    ASSERT_OK(lt_scope_end());
    ASSERT_OK(lt_sync());
  }
  lt_tensor *earlier = lt_negative(cache);
  assert_failed(cache, message);
  lt_clear_error();
  ASSERT_OK(lt_recover(front));
  ck_assert_int_eq(lt_last_status(), LT_OK);
  ASSERT_FLOATS(cache, 1, 9, 3, 9);
  assert_failed(earlier, message);
  ASSERT_OK(lt_recover(cache));
  ASSERT_OK(lt_wait());
}

SCOPED_TEST(a_tensor_that_never_had_a_value_cannot_be_recovered) {
  lt_tensor *x = FLOATS(1), *stand_in;
  ASSERT_OK(lt_capture_begin(&x, 1, &stand_in));
  ck_assert_int_eq(lt_recover(x), LT_ERROR_STATE);
  lt_capture_cancel();
  ck_assert_int_eq(lt_recover(lt_negative(stand_in)), LT_ERROR_STATE);
}

static lt_tensor *take_in(const char *label, lt_tensor *x, lt_tensor *indices) {
  ASSERT_OK(lt_label_push(label));
  lt_tensor *taken = lt_take(x, indices, 0);
  ASSERT_OK(lt_label_pop());
  return taken;
}

SCOPED_TEST(a_fault_names_the_labels_of_its_recording) {
  const char *message =
      "lt_take: an index is out of range: 7, for an extent of 2; in outer > inner";
  lt_tensor *x = FLOATS(1, 2);
  ASSERT_OK(lt_label_push("outer"));
  lt_tensor *sum = lt_add(take_in("good", x, INTEGERS(1)), take_in("inner", x, INTEGERS(0, 7, 9)));
  ASSERT_OK(lt_label_pop());
  ASSERT_OK(lt_label_push("reading"));
  ASSERT_OK(lt_sync());
  ck_assert_int_eq(lt_wait(), LT_ERROR_INDEX);
  ck_assert_str_eq(lt_last_error(), message);
  assert_failed(lt_negative(sum), message);
}

SCOPED_TEST(labels_make_no_new_plan) {
  lt_tensor *x = FLOATS(1, 2), *indices = INTEGERS(2);
  assert_failed(take_in("one", x, indices),
                "lt_take: an index is out of range: 2, for an extent of 2; in one");
  lt_counters_clear();
  assert_failed(take_in("two", x, indices),
                "lt_take: an index is out of range: 2, for an extent of 2; in two");
  ck_assert_int_eq(lt_counter_value("NewPlans"), 0);
}

SCOPED_TEST(a_program_names_the_labels_of_its_capture) {
  lt_tensor *indices = INTEGERS(0), *stand_in, *result;
  ASSERT_OK(lt_capture_begin(&indices, 1, &stand_in));
  result = take_in("captured", FLOATS(1, 2, 3), stand_in);
  lt_program *program = lt_capture_end(&result, 1);
  ASSERT_OK(lt_label_push("running"));
  ASSERT_OK(lt_program_run(program, (lt_tensor *[]){INTEGERS(-4)}, 1, &result, 1));
  lt_program_release(program);
  assert_failed(result, "lt_take: an index is out of range: -4, for an extent of 3; in captured");
}

SCOPED_TEST(outer_labels_give_way_where_the_message_has_no_room) {
  for (int i = 0; i < 200; i++)
    ASSERT_OK(lt_label_push("layer"));
  float value;
  lt_to_host(take_in("innermost", FLOATS(1), INTEGERS(1)), &value, sizeof value);
  ASSERT_CONTAINS(lt_last_error(), "for an extent of 1; in ... > layer > layer");
  ASSERT_ERROR(LT_ERROR_INDEX, "layer > innermost");

  char endless[1000] = "";
  memset(endless, 'a', sizeof endless - 1);
  lt_to_host(take_in(endless, FLOATS(1), INTEGERS(1)), &value, sizeof value);
  ASSERT_ERROR(LT_ERROR_INDEX, "; in ... > aaa");
}
