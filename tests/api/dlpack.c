/* DLPack import and export. The Python tests exchange them with other libraries. */
#include "api/dlpack.h"

#include "tests/tensors.h"

typedef struct DLManagedTensorVersioned Managed;

static void count_deletion(Managed *self) {
  ++*(int *)self->context;
}

static Managed floats_at(void *data, int64_t *count, int *deletions) {
  return (Managed){
      1, 0, deletions, count_deletion, 0, {data, DLPACK_CPU, 0, 1, DLPACK_FLOAT, 32, 1, count}};
}

TEST(an_import_shares_memory_until_its_last_reader_is_done) {
  float data[] = {1, 2};
  int deletions = 0;
  Managed managed = floats_at(data, &(int64_t){2}, &deletions);
  lt_tensor *x = lt_from_dlpack(&managed, LT_COPY_NEVER, NULL), *negated = lt_negative(x);
  lt_release(x);
  ck_assert_int_eq(deletions, 0);
  ASSERT_FLOATS(negated, -1, -2);
  ASSERT_OK(lt_wait());
  ck_assert_int_eq(deletions, 1);
  lt_release(negated);
}

SCOPED_TEST(unaligned_data_is_copied_unless_that_is_forbidden) {
  _Alignas(float) char bytes[9];
  memcpy(bytes + 1, (float[]){1, 2}, 8);
  int deletions = 0;
  Managed managed = floats_at(bytes, &(int64_t){2}, &deletions);
  managed.tensor.byte_offset = 1;
  ck_assert_ptr_null(lt_from_dlpack(&managed, LT_COPY_NEVER, NULL));
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "not aligned");
  ck_assert_int_eq(deletions, 0);
  ASSERT_FLOATS(lt_from_dlpack(&managed, LT_COPY_IF_NEEDED, NULL), 1, 2);
  ck_assert_int_eq(deletions, 1);
}

TEST(what_cannot_be_imported_stays_with_the_caller) {
  int deletions = 0;
  Managed good = floats_at((float[]){1}, &(int64_t){1}, &deletions),
          bad[] = {good, good, good, good};
  bad[0].major = 2;
  bad[1].tensor.device_type = 2;
  bad[2].tensor.lanes = 4;
  bad[3].tensor.rank = -1;
  for (int i = 0; i < 4; i++)
    ck_assert_ptr_null(lt_from_dlpack(&bad[i], LT_COPY_IF_NEEDED, NULL));
  ck_assert_int_eq(deletions, 0);
}

SCOPED_TEST(an_exported_view_shares_memory_and_survives_writes) {
  lt_tensor *x = lt_negative(FLOATS(1, 2, 3, 4));
  Managed *export = lt_to_dlpack(lt_slice(x, 0, 1, 4, 2), LT_COPY_NEVER);
  ck_assert(export && export->flags == 0 && export->tensor.shape[0] == 2 &&
            export->tensor.strides[0] == 2);
  float *data = export->tensor.data;
  data[2] = 9;
  ASSERT_FLOATS(x, -1, -2, -3, 9);
  ASSERT_OK(lt_add_inplace(x, x));
  ASSERT_FLOATS(x, -2, -4, -6, 18);
  ck_assert(data[0] == -2 && data[2] == 9);
  export->deleter(export);
}

SCOPED_TEST(memory_that_a_lazy_copy_shares_is_not_exported_for_writing) {
  lt_tensor *x = FLOATS(1, 2), *copy = lt_copy(x);
  Managed *shared = lt_to_dlpack(x, LT_COPY_NEVER), *own = lt_to_dlpack(x, LT_COPY_IF_NEEDED);
  ck_assert(shared->flags == DLPACK_READ_ONLY && own->flags == DLPACK_IS_COPIED);
  *(float *)own->tensor.data = 7;
  ASSERT_FLOATS(copy, 1, 2);
  ck_assert_ptr_null(lt_to_dlpack_legacy(x, LT_COPY_NEVER));
  shared->deleter(shared);
  own->deleter(own);
}

SCOPED_TEST(every_dtype_and_empty_tensors_go_round_in_both_forms) {
  for (lt_dtype dtype = LT_BOOL; dtype <= LT_COMPLEX128; dtype++) {
    const uint8_t one[16] = {1};
    uint8_t back[16] = {0};
    lt_tensor *x = lt_from_host(one, dtype, NULL, 0, NULL);
    x = lt_from_dlpack(lt_to_dlpack(x, LT_COPY_NEVER), LT_COPY_NEVER, NULL);
    x = lt_from_dlpack_legacy(lt_to_dlpack_legacy(x, LT_COPY_NEVER), LT_COPY_NEVER, NULL);
    ASSERT_OK(lt_to_host(x, back, sizeof back));
    ck_assert(lt_tensor_dtype(x) == dtype && memcmp(one, back, sizeof one) == 0);
  }
  lt_tensor *empty = lt_from_dlpack(
      lt_to_dlpack(lt_zeros(SHAPE(0, 3), LT_INT8, NULL), LT_COPY_NEVER), LT_COPY_NEVER, NULL);
  ck_assert(lt_tensor_rank(empty) == 2 && lt_tensor_shape(empty)[1] == 3);
}
