/* To and from host memory. */
#include "tests/tensors.h"

static const float six[] = {1, 2, 3, 4, 5, 6};

static lt_tensor *strided(const void *first, const int64_t *shape, size_t rank,
                          const int64_t *strides) {
  return lt_from_host_strided(first, LT_FLOAT32, shape, strides, rank, false, NULL);
}

SCOPED_TEST(any_strides_import_in_c_order) {
  ASSERT_FLOATS(strided(six, SHAPE(3, 2), (int64_t[]){4, 12}), 1, 4, 2, 5, 3, 6);
  ASSERT_FLOATS(strided(six + 5, SHAPE(2, 3), (int64_t[]){-12, -4}), 6, 5, 4, 3, 2, 1);
  ASSERT_FLOATS(strided(six, SHAPE(2, 2, 2), (int64_t[]){8, 0, 12}), 1, 4, 1, 4, 3, 6, 3, 6);
  ASSERT_FLOATS(strided(six + 2, NULL, 0, NULL), 3);
  ck_assert_int_eq(lt_tensor_size(strided(NULL, SHAPE(3, 0), (int64_t[]){1, 1})), 0);
}

SCOPED_TEST(unaligned_and_swapped_numbers_import) {
  const uint8_t big_endian[] = {9, 0x3f, 0x80, 0, 0, 9, 0xc0, 0, 0, 0};
  ASSERT_FLOATS(lt_from_host_strided(big_endian + 1, LT_FLOAT32, (int64_t[]){2}, (int64_t[]){5}, 1,
                                     true, NULL),
                1, -2);
  const uint8_t pair[] = {0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0};
  lt_tensor *z = lt_from_host_strided(pair, LT_COMPLEX64, NULL, NULL, 0, true, NULL);
  ASSERT_FLOATS(lt_real(z), 1);
  ASSERT_FLOATS(lt_imag(z), -2);
}

SCOPED_TEST(any_byte_but_zero_is_true) {
  ASSERT_FLOATS(lt_astype(VECTOR(uint8_t, LT_BOOL, 0, 1, 2, 255), LT_FLOAT32), 0, 1, 1, 1);
}

SCOPED_TEST(bad_arrays_are_refused) {
  ck_assert_ptr_null(lt_from_host(NULL, LT_FLOAT32, SHAPE(2), NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_from_host: the data is NULL");
  ck_assert_ptr_null(lt_from_host(six, LT_FLOAT32, SHAPE(2, -1), NULL));
  ASSERT_ERROR(LT_ERROR_SHAPE, "[2,-1]");
  ck_assert_ptr_null(lt_from_host(six, (lt_dtype)99, SHAPE(2), NULL));
  ASSERT_ERROR(LT_ERROR_DTYPE, "99");
  ck_assert_ptr_null(lt_from_host(six, LT_FLOAT32, NULL, 1, NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the shape is NULL");
  ck_assert_ptr_null(strided(six, SHAPE(3), (int64_t[]){INT64_MAX}));
  ASSERT_ERROR(LT_ERROR_LIMIT, "strides");
  ck_assert_ptr_null(lt_borrow_host((const char *)six + 1, LT_FLOAT32, NULL, NULL, 0, NULL, NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "not aligned");
}

SCOPED_TEST(a_short_buffer_is_refused_and_left_alone) {
  float room[2] = {7, 7};
  ck_assert_int_eq(lt_to_host(FLOATS(1, 2, 3), room, sizeof room), LT_ERROR_ARGUMENT);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "float32 [3] needs 12 bytes");
  ck_assert(room[0] == 7 && room[1] == 7);
}

SCOPED_TEST(borrowed_memory_is_read_as_it_is_when_the_op_runs) {
  float data[] = {1, 2, 3, 4};
  lt_tensor *reversed =
      lt_borrow_host(data + 3, LT_FLOAT32, (int64_t[]){2}, (int64_t[]){-2}, 1, NULL, NULL);
  ASSERT_FLOATS(lt_negative(reversed), -4, -2);
  data[3] = 9;
  ASSERT_FLOATS(lt_negative(reversed), -9, -2);
}

SCOPED_TEST(borrowed_memory_is_never_written) {
  float data[] = {1, 2};
  lt_tensor *x = lt_borrow_host(data, LT_FLOAT32, (int64_t[]){2}, NULL, 1, NULL, NULL);
  ASSERT_OK(lt_add_inplace(slice(x, 0, 1), number(10)));
  ASSERT_FLOATS(x, 11, 2);
  ck_assert(data[0] == 1);
}

SCOPED_TEST(a_computed_copy_of_borrowed_memory_is_its_own) {
  float data[] = {1, 2};
  lt_tensor *x = lt_borrow_host(data, LT_FLOAT32, (int64_t[]){2}, NULL, 1, NULL, NULL);
  lt_tensor *copy = lt_copy(x), *assigned = FLOATS(0, 0);
  ASSERT_OK(lt_assign(assigned, x));
  ASSERT_OK(lt_sync());
  ASSERT_OK(lt_wait());
  data[0] = 5;
  ASSERT_FLOATS(copy, 1, 2);
  ASSERT_FLOATS(assigned, 1, 2);
}

SCOPED_TEST(a_copy_to_the_same_device_is_independent) {
  lt_tensor *x = FLOATS(1, 2), *copy = lt_to_device(x, NULL);
  ASSERT_OK(lt_add_inplace(x, x));
  ASSERT_FLOATS(copy, 1, 2);
}

/* Threads share such a copy by the huge pages of its destination. */
SCOPED_TEST(a_large_copy_has_every_byte_and_no_more_at_any_alignment) {
  enum { BYTES = (7 << 20) + 13, MARGIN = 4099, UNTOUCHED = 0xff };
  static uint8_t source[BYTES], copy[BYTES + 2 * MARGIN];
  ASSERT_OK(lt_setting_set("LT_NUM_THREADS", "3"));
  for (int i = 0; i < BYTES; i++)
    source[i] = (uint8_t)(i % 251);
  memset(copy, UNTOUCHED, sizeof copy);
  ASSERT_OK(lt_to_host(lt_from_host(source, LT_UINT8, SHAPE(BYTES), NULL), copy + MARGIN, BYTES));
  ck_assert_int_eq(memcmp(copy + MARGIN, source, BYTES), 0);
  ck_assert(copy[MARGIN - 1] == UNTOUCHED && copy[MARGIN + BYTES] == UNTOUCHED);
}

SCOPED_TEST(a_large_copy_may_overlap_the_memory_that_it_reads) {
  enum { BYTES = 7 << 20, SHIFT = 3 << 20 };
  static uint8_t memory[BYTES + SHIFT];
  ASSERT_OK(lt_setting_set("LT_NUM_THREADS", "3"));
  for (int i = 0; i < BYTES; i++)
    memory[i] = (uint8_t)(i % 251);
  lt_tensor *x = lt_borrow_host(memory, LT_UINT8, (int64_t[]){BYTES}, NULL, 1, NULL, NULL);
  ASSERT_OK(lt_to_host(x, memory + SHIFT, BYTES));
  int wrong = 0;
  for (int i = 0; i < BYTES; i++)
    wrong += memory[SHIFT + i] != i % 251;
  ck_assert_int_eq(wrong, 0);
}
