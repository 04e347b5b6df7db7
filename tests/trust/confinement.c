/* Under the limits that a service manager sets: on address space, and on executable memory. */
#include "runtime/buffer.h"
#include "support/memory.h"
#include "tests/scratch.h"
#include "tests/trust/trust.h"

#include <sys/prctl.h>
#include <sys/resource.h>

TEST_EACH(kernels_run_where_written_memory_cannot_become_executable, 2) {
  enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
  if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0) return; /* Linux 6.3 added it */
  ASSERT_OK(lt_setting_set("LT_DEVICE", _i ? "strict" : "cpu"));
  REQUIRE(compile_new_kernel(0));
}

#if !IS_SANITIZED /* a sanitizer ends the process when it cannot map memory */
static void leave_megabytes(rlim_t megabytes) {
  char line[64];
  FILE *file = fopen("/proc/self/statm", "re");
  ck_assert_ptr_nonnull(fgets(line, sizeof line, file));
  fclose(file);
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = strtoul(line, NULL, 10) * (rlim_t)getpagesize() + (megabytes << 20);
  ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
}

/* Nothing touches their pages. */
static void cache_megabytes(int64_t megabytes) {
  Buffer *buffer = buffer_allocate(lt_device_get("cpu"), megabytes << 20);
  ck_assert_ptr_nonnull(buffer);
  buffer_release(buffer);
}

static void use_cpu_with_no_disk_cache(void) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  ck_assert_ptr_nonnull(lt_device_get(NULL));
}

TEST(cached_blocks_make_way_for_a_host_allocation) {
  use_cpu_with_no_disk_cache();
  cache_megabytes(300);
  leave_megabytes(8);
  void *block = memory_allocate(200 << 20);
  ck_assert_ptr_nonnull(block);
  ck_assert_int_eq(lt_last_status(), LT_OK);
  memory_free(block);
}

TEST(cached_blocks_make_way_for_a_compile) {
  use_cpu_with_no_disk_cache();
  cache_megabytes(1000);
  leave_megabytes(8);
  REQUIRE(compile_new_kernel(0));
}

TEST(a_compile_that_cannot_fit_is_refused_and_works_once_there_is_room) {
  use_cpu_with_no_disk_cache();
  for (int kernel = 0; kernel < 2; kernel++) { /* before LLVM is loaded, and after */
    rlim_t megabytes = 2;
    for (leave_megabytes(megabytes); !compile_new_kernel(kernel); leave_megabytes(++megabytes))
      REQUIRE(lt_last_status() == LT_ERROR_MEMORY && megabytes < 600);
    ck_assert_uint_gt(megabytes, 2);
  }
}
#endif
