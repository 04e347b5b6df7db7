/* Saving: what is refused, and that a failure at any step leaves the old contents. */
#include "support/memory.h"
#include "tests/files/fixture.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>

static bool hides_proc;
static int flushes_until_failure = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_access(const char *path, int mode);

int __wrap_access(const char *path, int mode) {
  return hides_proc && strncmp(path, "/proc/", 6) == 0 ? -1 : __real_access(path, mode);
}

/* It never flushes, which keeps the tests quick. */
int __wrap_fsync(int file) {
  (void)file;
  if (flushes_until_failure < 0 || flushes_until_failure-- > 0) return 0;
  errno = ENOSPC;
  return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* One file or shards, with drafts that have no name or have one. */
typedef struct Way {
  const char *name;
  int64_t shard_bytes;
  int files;
} Way;

static Way choose_way(int row) {
  hides_proc = row / 2;
  return row % 2 ? (Way){INDEX, 1, 3} : (Way){"m.safetensors", 0, 1};
}

static lt_status save_number(Way way, float value) {
  lt_tensor *tensor = FLOATS(value);
  lt_status status = save(way.name, tensor, tensor, way.shard_bytes);
  lt_release(tensor);
  return status;
}

/* Both entries of the file must be equal. */
static float load_number(Way way) {
  lt_file *file = must_open(scratch_path(way.name));
  float values[2];
  for (size_t i = 0; i < 2; i++) {
    lt_tensor *tensor = lt_file_tensor(file, lt_file_name_at(file, i), NULL);
    ASSERT_OK(lt_to_host(tensor, &values[i], sizeof(float)));
    lt_release(tensor);
  }
  lt_file_close(file);
  ck_assert_float_eq(values[0], values[1]);
  return values[0];
}

static void assert_holds_only(Way way, float value) {
  ck_assert_float_eq(load_number(way), value);
  ck_assert_int_eq(files_in(scratch_path("")), way.files);
}

TEST_EACH(a_save_over_a_loaded_file_leaves_its_tensors_as_they_were, 4) {
  Way way = choose_way(_i);
  lt_tensor *large = lt_ones(SHAPE(1 << 14), LT_FLOAT32, NULL); /* so it shares the mapping */
  ASSERT_OK(save(way.name, large, large, way.shard_bytes));
  lt_release(large);
  lt_tensor *old = load(way.name, "a");
  for (int value = 2; value < 5; value++) {
    ASSERT_OK(save_number(way, (float)value));
    assert_holds_only(way, (float)value);
  }
  lt_tensor *sum = sum_of(old);
  ASSERT_FLOATS(sum, 1 << 14);
  lt_release(sum);
  lt_release(old);
}

TEST_EACH(a_full_disk_leaves_the_old_contents, 4) {
  Way way = choose_way(_i);
  ASSERT_OK(save_number(way, 1));
  for (int file = 0; file < way.files; file++) {
    flushes_until_failure = 2 * file; /* each flushes itself, and then its folder */
    lt_tensor *two = FLOATS(2);
    lt_status status = save(way.name, two, two, way.shard_bytes);
    ck_assert(status == LT_ERROR_FILE && errno == ENOSPC);
    lt_release(two);
    assert_holds_only(way, 1);
  }
}

TEST(a_limit_on_file_size_is_an_error_and_no_signal) {
  static const float many[1 << 20];
  Way way = choose_way(0);
  ASSERT_OK(save_number(way, 1));
  lt_tensor *large = lt_from_host(many, LT_FLOAT32, SHAPE(1 << 20), NULL);
  ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
  save(way.name, large, large, 0);
  ASSERT_ERROR(LT_ERROR_FILE, "cannot write it");
  lt_release(large);
  assert_holds_only(way, 1);
}

TEST_EACH(any_allocation_of_a_save_may_fail, 2) {
  Way way = choose_way(_i);
  ASSERT_OK(save_number(way, 1));
  lt_tensor *two = FLOATS(2);
  int descriptors = files_in("/proc/self/fd"), count = 0;
  for (;; count++) {
    memory_fail_after(count);
    lt_status status = save(way.name, two, two, way.shard_bytes);
    memory_fail_after(-1);
    if (status == LT_OK) break;
    ASSERT_ERROR(LT_ERROR_MEMORY, "lt_file_save: ");
    assert_holds_only(way, 1);
  }
  ck_assert_int_gt(count, 2);
  ck_assert_float_eq(load_number(way), 2);
  ck_assert_int_eq(files_in("/proc/self/fd"), descriptors);
  lt_release(two);
}

static bool load_all(const char *path) {
  lt_file *file = lt_file_open(path);
  bool is_loaded = lt_file_metadata(file, NULL, NULL, 0, NULL) == LT_OK;
  const char *name;
  for (size_t i = 0; is_loaded && (name = lt_file_name_at(file, i)); i++) {
    lt_entry_kind kind = lt_file_entry_kind(file, name);
    lt_tensor *tensor = kind == LT_ENTRY_TENSOR ? lt_file_tensor(file, name, NULL) : NULL;
    lt_quantized *weight = kind == LT_ENTRY_QUANTIZED ? lt_file_quantized(file, name, NULL) : NULL;
    is_loaded = tensor || weight || kind == LT_ENTRY_UNSUPPORTED;
    lt_release(tensor);
    lt_quantized_release(weight);
  }
  lt_file_close(file);
  return is_loaded;
}

TEST_EACH(any_allocation_of_a_load_may_fail, 3) {
  Way way = choose_way(_i % 2);
  ASSERT_OK(save_number(way, 1));
  if (_i == 2) write_sample(way.name, sample_gguf());
  int descriptors = files_in("/proc/self/fd"), failures = 0;
  for (int64_t count = 0, left = -1; left < 0; count++) {
    memory_fail_after(count);
    bool is_loaded = load_all(scratch_path(""));
    left = memory_fail_after(-1);
    failures += !is_loaded;
    if (!is_loaded) ASSERT_ERROR(LT_ERROR_MEMORY, "lt_file_");
    ck_assert(is_loaded || left < 0);
    ck_assert_int_eq(mapping_count(), 0);
  }
  ck_assert_int_gt(failures, 4);
  ck_assert_int_eq(files_in("/proc/self/fd"), descriptors);
}

static atomic_int loads;

/* It saves once for each load, so that the two race and neither starves. */
static void *keep_saving(void *path) {
  for (int value = 0; value < 200; value++) {
    lt_tensor *tensor = FLOATS((float)value);
    while (loads < value)
      sched_yield();
    ASSERT_OK(lt_file_save(path, (const char *[]){"a", "b"}, (lt_tensor *[]){tensor, tensor}, 2,
                           NULL, 1));
    lt_release(tensor);
  }
  loads = -1000;
  return NULL;
}

TEST(a_reader_never_mixes_the_shards_of_two_saves) {
  Way way = choose_way(1);
  ASSERT_OK(save_number(way, 0));
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s", scratch_path(INDEX));
  pthread_t writer;
  ck_assert_int_eq(pthread_create(&writer, NULL, keep_saving, path), 0);
  while (loads++ >= 0)
    load_number(way);
  pthread_join(writer, NULL);
  assert_holds_only(way, 199);
}

SCOPED_TEST(a_save_keeps_the_mode_and_replaces_only_regular_files) {
  struct stat status;
  ASSERT_OK(save("m", FLOATS(1), number(2), 0));
  chmod(scratch_path("m"), 0640);
  ASSERT_OK(save("m", FLOATS(1), number(3), 0));
  ASSERT_FLOATS(load("m", "b"), 3);
  ck_assert(stat(scratch_path("m"), &status) == 0 && (status.st_mode & 0777) == 0640);

  mkfifo(scratch_path("fifo"), 0600);
  save("fifo", FLOATS(1), FLOATS(2), 0);
  ASSERT_ERROR(LT_ERROR_FILE, "not a regular file");
}

SCOPED_TEST(bad_arguments_are_refused_before_anything_is_written) {
  lt_tensor *x = FLOATS(1), *both[] = {x, x}, *stand_in;
  const char *path = scratch_path("m");
  lt_file_save(path, (const char *[]){"a", "a"}, both, 2, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the name 'a' appears twice");
  lt_file_save(path, (const char *[]){"\xff"}, both, 1, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "is not UTF-8");
  lt_file_save(path, (const char *[]){NULL}, both, 1, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "a name is NULL");
  lt_file_save(path, NULL, both, 1, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the list of names is NULL");
  lt_file_save(path, NULL, NULL, 0, (const char *[]){"key", NULL}, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the value of 'key' is NULL");
  lt_file_save(NULL, NULL, NULL, 0, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "the path is NULL");
  save("m", x, NULL, 0);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "a tensor is NULL");
  save(INDEX, x, x, -1);
  ASSERT_ERROR(LT_ERROR_ARGUMENT, "shard_bytes is negative");
  ASSERT_OK(lt_capture_begin(&x, 1, &stand_in));
  save("m", x, stand_in, 0);
  ASSERT_ERROR(LT_ERROR_STATE, "while a program is being captured");
  lt_capture_cancel();
  ck_assert_int_eq(files_in(scratch_path("")), 0);
}
