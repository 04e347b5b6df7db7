/* Several devices, and float64 on one that lacks it. */
#include "tests/tensors.h"

static lt_tensor *on_strict(lt_tensor *tensor) {
  return lt_to_device(tensor, lt_device_get("strict"));
}

SCOPED_TEST(an_op_takes_one_device_and_a_weak_scalar_follows_it) {
  lt_tensor *here = FLOATS(1, 2), *there = on_strict(lt_flip(lt_negative(here), NULL, 0));
  ck_assert_ptr_null(lt_add(here, there));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_add: the tensors are on two devices");
  ck_assert_int_eq(lt_copy_from_and_resize(here, there), LT_ERROR_ARGUMENT);
  lt_tensor *sum = lt_add(there, number(1));
  ck_assert_ptr_eq(lt_tensor_device(sum), lt_device_get("strict"));
  ASSERT_FLOATS(lt_add(here, lt_to_device(sum, NULL)), 0, 2);
}

SCOPED_TEST(a_sync_starts_every_device) {
  lt_tensor *here = lt_negative(FLOATS(1)), *there = lt_negative(on_strict(FLOATS(2)));
  ASSERT_OK(lt_sync());
  ck_assert(!lt_tensor_is_pending(here) && !lt_tensor_is_pending(there));
  ASSERT_FLOATS(there, -2);
}

SCOPED_TEST(float64_goes_through_the_host_with_all_its_precision) {
  lt_tensor *x = on_strict(VECTOR(double, LT_FLOAT64, 1 + 0x1p-40, 3)), *stand_in, *result;
  ASSERT_OK(lt_subtract_inplace(x, number(1)));
  ASSERT_FLOATS(lt_negative(lt_astype(x, LT_FLOAT32)), -0x1p-40F, -2);
  ck_assert(lt_counter_value("fallback::subtract") == 1 &&
            lt_counter_value("fallback::negative") == 0);
  ASSERT_OK(lt_capture_begin(&x, 1, &stand_in));
  ASSERT_OK(lt_add_inplace(stand_in, stand_in));
  lt_program *program = lt_capture_end(&stand_in, 1);
  ASSERT_OK(lt_program_run(program, &x, 1, &result, 1));
  ck_assert_ptr_eq(lt_tensor_device(result), lt_device_get("strict"));
  ASSERT_FLOATS(lt_astype(x, LT_FLOAT32), 0x1p-39F, 4);
  lt_program_release(program);
}

SCOPED_TEST(a_program_computes_on_one_device) {
  lt_tensor *here = FLOATS(1), *there = on_strict(here);
  ASSERT_OK(lt_capture_begin(NULL, 0, NULL));
  ck_assert_ptr_null(lt_capture_end((lt_tensor *[]){lt_negative(here), lt_negative(there)}, 2));
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "one device");
  ASSERT_FLOATS(there, 1);
}
