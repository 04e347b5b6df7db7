/* Compiling inside a cgroup that has a quota of one processor. */
#include "tests/runtime/fixture.h"

#include <pthread.h>

static bool has_quota;
static _Atomic int threads_started;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
FILE *__real_fopen(const char *path, const char *mode);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument);

FILE *__wrap_fopen(const char *path, const char *mode) {
  static char group[] = "0::/services/ours\n", quota[] = "50000 100000\n";
  if (has_quota && strcmp(path, "/proc/self/cgroup") == 0)
    return fmemopen(group, strlen(group), "r");
  if (has_quota && strcmp(path, "/sys/fs/cgroup/services/cpu.max") == 0)
    return fmemopen(quota, strlen(quota), "r");
  return __real_fopen(path, mode);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument) {
  threads_started++;
  return __real_pthread_create(thread, attributes, body, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

TEST(no_more_threads_compile_than_the_quota_allows) {
  has_quota = true;
  assert_ok(lt_setting_set("LT_NUM_THREADS", NULL));
  assert_ok(run_two_kernels(device_named("cpu")));
  ck_assert_int_eq(threads_started, 1);
}
