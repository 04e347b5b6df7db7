/* Opening files, and taking entries and metadata from them. */
#include "tests/files/fixture.h"

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>

static lt_file *open_gguf(void) {
  return must_open(write_sample("m.gguf", sample_gguf()));
}

static Sample plain_safetensors(void) {
  return sample_safetensors(SAMPLE_HEADER, strlen(SAMPLE_HEADER));
}

SCOPED_TEST(entries_are_listed_in_order_and_outlive_the_file) {
  lt_file *file = open_gguf();
  ck_assert_str_eq(lt_file_name_at(file, 0), "odd");
  ck_assert_str_eq(lt_file_name_at(file, 2), "packed");
  ck_assert_ptr_null(lt_file_name_at(file, 3));
  ck_assert_int_eq(lt_file_entry_kind(file, "plain"), LT_ENTRY_TENSOR);
  ck_assert_int_eq(lt_file_entry_kind(file, "packed"), LT_ENTRY_QUANTIZED);
  ck_assert_int_eq(lt_file_entry_kind(file, "odd"), LT_ENTRY_UNSUPPORTED);
  ck_assert_int_eq(lt_file_entry_kind(file, "other"), LT_ENTRY_NONE);
  ck_assert_int_eq(lt_last_status(), LT_OK);

  lt_tensor *plain = lt_file_tensor(file, "plain", NULL);
  lt_quantized *packed = lt_file_quantized(file, "packed", NULL);
  lt_file_close(file);
  unlink(scratch_path("m.gguf"));
  ck_assert_int_eq(lt_tensor_shape(plain)[1], 3);
  ASSERT_FLOATS(plain, 1, 2, 3, 4, 5, 6);
  ASSERT_FLOATS(lt_slice(lt_dequantize(packed), 1, 29, 32, 1), 58, 60, 62);
  lt_quantized_release(packed);
}

TEST(only_a_large_tensor_on_the_cpu_shares_the_mapping_and_keeps_it) {
  lt_device *cpu = lt_device_get("cpu");
  lt_tensor *saved[] = {lt_ones(SHAPE(1 << 14), LT_FLOAT32, cpu), FLOATS(1, 2)};
  const char *names[] = {"large", "small"};
  ASSERT_OK(lt_file_save(scratch_path("m.safetensors"), names, saved, 2, NULL, 0));
  lt_release(saved[0]);
  lt_release(saved[1]);
  lt_file *file = lt_file_open(scratch_path("m.safetensors"));
  lt_tensor *large = lt_file_tensor(file, "large", cpu);
  ck_assert_int_eq(lt_device_query(cpu, LT_DEVICE_MEMORY_LIVE), 0);
  lt_tensor *small = lt_file_tensor(file, "small", cpu);
  lt_file_close(file);
  ck_assert_int_eq(mapping_count(), 1);
  lt_release(large);
  ck_assert_int_eq(mapping_count(), 0);
  ASSERT_FLOATS(small, 1, 2);
  lt_release(small);
}

SCOPED_TEST(another_device_gets_a_copy) {
  lt_device *strict = lt_device_get("strict");
  lt_file *file = open_gguf();
  lt_tensor *plain = lt_file_tensor(file, "plain", strict);
  lt_file_close(file);
  ck_assert_int_eq(mapping_count(), 0);
  ck_assert_ptr_eq(lt_tensor_device(plain), strict);
  ASSERT_FLOATS(plain, 1, 2, 3, 4, 5, 6);
}

TEST(the_wrong_call_for_an_entry_says_what_it_is) {
  lt_file *file = open_gguf();
  ck_assert_ptr_null(lt_file_tensor(file, "packed", NULL));
  ASSERT_ERROR(LT_ERROR_DTYPE, "'packed' has the type Q8_0, so it needs lt_file_quantized");
  ck_assert_ptr_null(lt_file_quantized(file, "plain", NULL));
  ASSERT_ERROR(LT_ERROR_DTYPE, "'plain' has the type F32, so it needs lt_file_tensor");
  ck_assert_ptr_null(lt_file_quantized(file, "odd", NULL));
  ASSERT_ERROR(LT_ERROR_UNSUPPORTED, "m.gguf': 'odd' has the type Q2_K");
  ck_assert_ptr_null(lt_file_tensor(file, "other", NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "there is no entry 'other'");
  ck_assert_ptr_null(lt_file_tensor(file, NULL, NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the name is NULL");
  lt_file_close(file);
}

TEST(metadata_is_read_as_numbers_and_as_text) {
  lt_file *file = open_gguf();
  ck_assert_double_eq(lt_file_number(file, "epsilon", 9), 0.25);
  ck_assert_double_eq(lt_file_number(file, "shift", 9), -3);
  ck_assert_double_eq(lt_file_number(file, "tied", 9), 1);
  ck_assert_double_eq(lt_file_number(file, "name", 9), 9);
  ck_assert_double_eq(lt_file_number(file, "other", 9), 9);
  ck_assert_double_eq(lt_file_number(file, NULL, 9), 9);

  char text[256];
  size_t length;
  ASSERT_OK(lt_file_metadata(file, "name", text, sizeof text, NULL));
  ck_assert_str_eq(text, "a \"b\"");
  ASSERT_OK(lt_file_metadata(file, NULL, text, sizeof text, NULL));
  ck_assert_str_eq(text, "{\"general.alignment\":16,\"name\":\"a \\\"b\\\"\",\"epsilon\":0.25,"
                         "\"shift\":-3,\"tied\":true,\"tokens\":[\"é\",\"\\u000a\"],"
                         "\"nested\":[[1,255]]}");
  ck_assert_int_eq(lt_file_metadata(file, "nested", text, 4, &length), LT_ERROR_ARGUMENT);
  ck_assert_uint_eq(length, strlen("[[1,255]]"));
  lt_file_metadata(file, "other", text, sizeof text, NULL);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the metadata has no key 'other'");
  lt_file_close(file);
}

TEST(a_file_that_did_not_open_keeps_its_error) {
  lt_file *file = lt_file_open(scratch_path("missing"));
  ck_assert_int_eq(errno, ENOENT);
  ck_assert_ptr_null(lt_file_name_at(file, 0));
  ck_assert_int_eq(lt_file_entry_kind(file, "a"), LT_ENTRY_NONE);
  ck_assert_double_eq(lt_file_number(file, "a", 9), 9);
  ck_assert_ptr_null(lt_file_tensor(file, "a", NULL));
  ck_assert_ptr_null(lt_file_quantized(file, "a", NULL));
  ck_assert_int_eq(lt_file_metadata(file, NULL, NULL, 0, NULL), LT_ERROR_FILE);
  lt_file_close(file);
  ASSERT_ERROR(LT_ERROR_FILE, "missing': cannot open it");
  ck_assert_ptr_null(lt_file_open(NULL));
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "lt_file_open: the path is NULL");
}

TEST(a_fifo_is_refused_at_once) {
  ck_assert_int_eq(mkfifo(scratch_path("fifo"), 0600), 0);
  ck_assert_ptr_null(lt_file_open(scratch_path("fifo")));
  ASSERT_ERROR(LT_ERROR_FILE, "not a regular file");
}

TEST_EACH(a_file_cut_at_any_byte_is_refused, 2) {
  Sample sample = _i ? sample_gguf() : plain_safetensors();
  lt_file_close(must_open(write_sample("cut", sample)));
  while (sample.size--) {
    ck_assert_ptr_null(lt_file_open(write_sample("cut", sample)));
    ASSERT_ERROR(LT_ERROR_FORMAT, "it is truncated");
  }
  ck_assert_int_eq(mapping_count(), 0);
}

TEST_EACH(data_at_any_alignment_and_bools_of_any_value_are_read, 4) {
  static const char header[] = SAMPLE_HEADER "   ";
  write_sample("m", sample_safetensors(header, strlen(header) - (size_t)_i));
  lt_tensor *a = load("m", "a"), *b = load("m", "b");
  ASSERT_FLOATS(a, 1, 2);
  char bools[4];
  ASSERT_OK(lt_to_host(b, bools, sizeof bools));
  ck_assert_mem_eq(bools, "\0\1\1\1", 4);
  lt_release(a);
  lt_release(b);
}

static void *open_nested(void *unused) {
  char header[2000] = "{\"a\":";
  memset(header + 5, '[', sizeof header - 5);
  ck_assert_ptr_null(lt_file_open(write_sample("m", sample_safetensors(header, sizeof header))));
  ASSERT_ERROR(LT_ERROR_LIMIT, "nests past the limit of 64");
  return unused;
}

TEST(deep_json_is_refused_on_a_small_stack) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  ck_assert_int_eq(pthread_create(&thread, &attributes, open_nested, NULL), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}
