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
  assert_failed(bad, "lt_gather: an index is out of range");
  lt_tensor *later = lt_add(bad, good), *unrelated = lt_add(x, good);
  ASSERT_OK(lt_sync());
  assert_failed(later, "lt_gather: an index is out of range");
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
  assert_failed(lt_take(x, INTEGERS(-3), 0), "lt_take: an index is out of range");
  ASSERT_OK(lt_wait());
}

SCOPED_TEST(a_failed_tensor_can_be_overwritten) {
  lt_tensor *bad = lt_take(FLOATS(1, 2), INTEGERS(INT64_MIN, INT64_MAX), 0);
  assert_failed(lt_flip(bad, NULL, 0), "lt_take: an index is out of range");
  ASSERT_OK(lt_assign(bad, number(4)));
  ASSERT_FLOATS(bad, 4, 4);
}
