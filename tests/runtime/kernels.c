/* The kernel cache, in memory and on disk. */
#include "tests/runtime/fixture.h"

#include "cache/disk_entry.h"
#include "support/file.h"

#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <sys/stat.h>

static int is_llvm(struct dl_phdr_info *object, size_t size, void *unused) {
  (void)size, (void)unused;
  return strcasestr(strrchr(object->dlpi_name, '/') ? strrchr(object->dlpi_name, '/') : "",
                    "llvm") != NULL;
}

/* What a process did to get the right result. */
typedef struct Start {
  int64_t compiles, hits, misses, damaged, uncached_runs;
  bool has_llvm;
  char log[1024];
} Start;

static void keep_line(const char *topic, const char *message, void *start) {
  char *log = ((Start *)start)->log;
  snprintf(log + strlen(log), sizeof((Start *)0)->log - strlen(log), "%s: %s\n", topic, message);
}

static Start start_process(const char *device) {
  Start start = {0};
  int ends[2];
  ck_assert_int_eq(pipe(ends), 0);
  pid_t child = fork();
  if (!child) {
    lt_setting_set("LT_LOG", "warning");
    lt_log_set_callback(keep_line, &start);
    int code = run_two_kernels(lt_device_get(device));
    start.compiles = lt_counter_value("KernelCompiles");
    start.hits = lt_counter_value("PersistentCacheHit");
    start.misses = lt_counter_value("PersistentCacheMiss");
    start.damaged = lt_counter_value("PersistentCacheDamaged");
    start.uncached_runs = lt_counter_value("UncachedCompile");
    start.has_llvm = dl_iterate_phdr(is_llvm, NULL);
    _exit(file_write(ends[1], &start, sizeof start) ? 1 : code);
  }
  ck_assert_int_eq(exit_code_of(child), 0);
  ck_assert_int_eq(read(ends[0], &start, sizeof start), sizeof start);
  return start;
}

static void use_scratch_cache(void) {
  setenv("LT_CACHE_DIR", scratch_path("cache"), 1);
  unsetenv("LT_DUMP_DIR");
  unsetenv("LT_DUMP_STAGES");
}

/* How many files match, and the path of the first. */
static int64_t find_files(const char *pattern, char first[PATH_MAX]) {
  glob_t found;
  if (glob(scratch_path(pattern), 0, NULL, &found) != 0) return 0;
  int64_t count = (int64_t)found.gl_pathc;
  if (first) snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
  globfree(&found);
  return count;
}

TEST_EACH(a_second_process_compiles_nothing_and_maps_no_llvm, DEVICE_KINDS) {
  use_scratch_cache();
  Start cold = start_process(device_kinds[_i]), warm = start_process(device_kinds[_i]);
  ck_assert(cold.has_llvm && cold.compiles >= 2 && cold.misses == cold.compiles);
  ck_assert(!warm.has_llvm && !warm.compiles && !warm.misses && !warm.uncached_runs);
  ck_assert_int_eq(warm.hits, cold.compiles);
  ck_assert_str_eq(warm.log, "");
}

TEST(another_device_or_other_cpu_features_get_entries_of_their_own) {
  use_scratch_cache();
  unsetenv(CPU_EXTENSION_FEATURES_VARIABLE);
  start_process("cpu");
  ck_assert_int_eq(start_process("strict").hits, 0);
  setenv(CPU_EXTENSION_FEATURES_VARIABLE, "sse", 1);
  ck_assert_int_eq(start_process("cpu").hits, 0);
}

TEST(a_damaged_entry_is_a_counted_miss_and_is_replaced) {
  use_scratch_cache();
  start_process("cpu");
  char entry[PATH_MAX];
  find_files("cache/*.kernel", entry);
  ck_assert_int_eq(truncate(entry, 100), 0);
  Start start = start_process("cpu");
  ck_assert(start.compiles == 1 && start.misses == 1 && start.damaged == 1);
  assert_contains(start.log, "it is damaged");
  ck_assert_int_eq(start_process("cpu").compiles, 0);
}

TEST(a_binary_that_the_driver_refuses_is_compiled_again) {
  use_scratch_cache();
  start_process("cpu");
  char entry[PATH_MAX];
  find_files("cache/*.kernel", entry);
  Hash key;
  /* NOLINTNEXTLINE(cert-err34-c): the name is 32 hexadecimal digits. */
  sscanf(strrchr(entry, '/'), "/%16" SCNx64 "%16" SCNx64, &key.high64, &key.low64);
  const char binary[] = "from before a driver update";
  DiskHeader header = disk_entry_header(key, binary, sizeof binary);
  file_save(entry, O_TRUNC, &header, sizeof header);
  file_save(entry, O_APPEND, binary, sizeof binary);
  Start start = start_process("cpu");
  ck_assert(start.compiles == 1 && start.misses == 1 && start.damaged == 0);
  assert_contains(start.log, "the driver refused it");
  ck_assert_int_eq(start_process("cpu").compiles, 0);
}

TEST(a_folder_that_others_can_write_to_is_not_read_and_the_log_says_why) {
  use_scratch_cache();
  start_process("cpu");
  chmod(scratch_path("cache"), 0777);
  Start start = start_process("cpu");
  ck_assert(start.hits == 0 && start.compiles > 0);
  assert_contains(start.log, "other users can write to it");
}

TEST(a_cache_that_cannot_be_written_costs_only_speed) {
  use_scratch_cache();
  setenv("LT_CACHE_SIZE", "10", 1);
  assert_contains(start_process("cpu").log, "cannot keep");
  setenv("LT_CACHE_DIR", "/dev/null/cache", 1);
  assert_contains(start_process("cpu").log, "is not used: Not a directory");
}

TEST(eight_processes_fill_one_cache) {
  use_scratch_cache();
  pid_t children[8];
  for (int i = 0; i < 8; i++)
    if (!(children[i] = fork())) _exit(run_two_kernels(lt_device_get("cpu")));
  for (int i = 0; i < 8; i++)
    ck_assert_int_eq(exit_code_of(children[i]), 0);
  Start start = start_process("cpu");
  ck_assert(start.compiles == 0 && start.hits == find_files("cache/*", NULL));
}

TEST(the_cache_is_under_xdg_cache_home_and_can_be_cleared_or_turned_off) {
  unsetenv("LT_CACHE_DIR");
  setenv("XDG_CACHE_HOME", scratch_path("xdg"), 1);
  int64_t compiles = start_process("cpu").compiles;
  ck_assert_int_eq(find_files("xdg/lazytensor/*.kernel", NULL), compiles);
  assert_ok(lt_cache_clear());
  assert_contains(report_of(LT_REPORT_CACHE), "entries: 0\n");
  assert_ok(lt_setting_set("LT_CACHE_DIR", "off"));
  ck_assert_int_eq(start_process("cpu").misses, 0);
  ck_assert_int_eq(find_files("xdg/lazytensor/*", NULL), 0);
}

TEST(the_chosen_stages_are_dumped_even_with_a_warm_cache) {
  use_scratch_cache();
  int64_t kernels = start_process("cpu").compiles;
  setenv("LT_DUMP_DIR", scratch_path("dump/here"), 1);
  setenv("LT_DUMP_STAGES", "spirv, loops", 1);
  start_process("cpu");
  ck_assert_int_eq(find_files("dump/here/*", NULL), 2 * kernels);
  unsetenv("LT_DUMP_STAGES");
  start_process("cpu");
  const char *patterns[] = {"dump/here/*.loops", "dump/here/*.ll", "dump/here/*.spv",
                            "dump/here/*.s"};
  for (size_t i = 0; i < COUNT_OF(patterns); i++)
    ck_assert_int_eq(find_files(patterns[i], NULL), kernels);
}

static void *run_on_thread(void *device) {
  return run_two_kernels(device) ? device : NULL;
}

TEST(threads_with_small_stacks_that_need_the_same_kernels_compile_them_once) {
  setenv("LT_CACHE_DIR", "off", 1);
  int64_t kernels = start_process("cpu").compiles;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  pthread_t threads[6];
  for (int i = 0; i < 6; i++)
    pthread_create(&threads[i], &attributes, run_on_thread, device_named("cpu"));
  for (int i = 0; i < 6; i++) {
    void *failure;
    pthread_join(threads[i], &failure);
    ck_assert_ptr_null(failure);
  }
  ck_assert_int_eq(lt_counter_value("KernelCompiles"), kernels);
}

TEST_EACH(the_profile_has_compiles_transfers_and_kernels_with_their_ops, DEVICE_KINDS) {
  setenv("LT_CACHE_DIR", "off", 1);
  assert_ok(lt_setting_set("LT_PROFILE", "on"));
  assert_ok(run_two_kernels(device_named(device_kinds[_i])));
  assert_contains(report_of(LT_REPORT_KERNELS), "  matmul");
  const char *categories[] = {"\"cat\":\"compile\"", "\"cat\":\"transfer\"", "\"cat\":\"kernel\""};
  for (size_t i = 0; i < COUNT_OF(categories); i++)
    assert_contains(report_of(LT_REPORT_TRACE), categories[i]);
}
