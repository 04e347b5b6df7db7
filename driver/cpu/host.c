/* Asks the processor and the operating system what this process may use. */
#include "driver/cpu/host.h"

#include "extension/cpu_extension.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/processors.h"

#include <cpuid.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

const char *cpu_level_name(CpuLevel level) {
  static const char *const names[] = {"sse", "avx2", "avx512"};
  return names[level];
}

static CpuLevel processor_level(void) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return CPU_SSE;
  bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return has_avx512 ? CPU_AVX512 : CPU_AVX2;
}

CpuLevel cpu_host_level(void) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if (!limit || !limit[0]) return processor_level();
  for (CpuLevel level = 0; level < CPU_LEVEL_COUNT; level++)
    if (strcmp(limit, cpu_level_name(level)) == 0)
      return (CpuLevel)min_i64(level, processor_level());
  error_set(LT_ERROR_ARGUMENT, "%s must be sse, avx2 or avx512", CPU_EXTENSION_FEATURES_VARIABLE);
  return CPU_LEVEL_COUNT;
}

bool cpu_host_is_intel(void) {
  return __builtin_cpu_is("intel");
}

/* Reads the numbers that a file begins with. Those that are missing come out as 0. */
static void read_numbers(const char *mount, const char *group, const char *name, int64_t *numbers,
                         int count) {
  char path[PATH_MAX], line[64] = "";
  snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
  FILE *file = fopen(path, "re");
  if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
  if (file) fclose(file);
  char *next = line;
  for (int i = 0; i < count; i++)
    numbers[i] = strtoll(next, &next, 10);
}

/* The tightest quota, in whole processors, from `group` up to the root. */
static int64_t group_quota(char *group, bool is_version_2) {
  int64_t processors = INT64_MAX;
  for (;;) {
    int64_t share[2]; /* run time, and the period in which it is granted */
    if (is_version_2) {
      read_numbers("/sys/fs/cgroup", group, "cpu.max", share, 2);
    } else {
      read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", &share[0], 1);
      read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", &share[1], 1);
    }
    if (share[0] > 0 && share[1] > 0)
      processors = min_i64(processors, divide_up(share[0], share[1]));
    char *slash = strrchr(group, '/');
    if (!slash) return processors;
    *slash = '\0';
  }
}

/* Each line of the file is "id:controllers:group", with no controllers in version 2. */
static int64_t cgroup_quota(void) {
  int64_t processors = INT64_MAX;
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file) return processors;
  for (char line[1024]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = '\0';
    char *group = strstr(line, ":/");
    bool is_version_2 = strncmp(line, "0::", 3) == 0;
    if (group && (is_version_2 || strstr(line, ":cpu:") || strstr(line, ":cpu,")))
      processors = min_i64(processors, group_quota(group + 1, is_version_2));
  }
  fclose(file);
  return processors;
}

uint32_t cpu_host_threads(void) {
  cpu_set_t mask;
  int64_t allowed = processors_of_process(&mask) ? CPU_COUNT(&mask) : get_nprocs();
  return (uint32_t)clamp_i64(min_i64(allowed, cgroup_quota()), 1, CPU_EXTENSION_MAX_THREADS);
}

uint64_t cpu_host_cache_bytes(int index) {
  static const struct {
    int name;
    int64_t usual_bytes; /* for a virtual machine that does not tell */
  } caches[] = {{_SC_LEVEL1_DCACHE_SIZE, 32 << 10},
                {_SC_LEVEL2_CACHE_SIZE, 512 << 10},
                {_SC_LEVEL3_CACHE_SIZE, 8 << 20}};
  /* The kernel's figure comes first: glibc adds up the third levels of all of an AMD's dies. */
  char folder[32];
  int64_t kilobytes;
  snprintf(folder, sizeof folder, "/index%d", index ? index + 1 : 0);
  read_numbers("/sys/devices/system/cpu/cpu0/cache", folder, "size", &kilobytes, 1);
  int64_t bytes = kilobytes > 0 ? kilobytes << 10 : sysconf(caches[index].name);
  return (uint64_t)(bytes > 0 ? bytes : caches[index].usual_bytes);
}

uint64_t cpu_host_memory_bytes(void) {
  struct sysinfo system = {0};
  sysinfo(&system);
  return (system.totalram + system.totalswap) * system.mem_unit;
}

void cpu_host_name(char *name, int capacity) {
  static const unsigned first_brand_leaf = 0x80000002;
  unsigned words[3 * 4 + 1] = {0};
  for (unsigned leaf = 0, *word = words; leaf < 3; leaf++, word += 4)
    __get_cpuid(first_brand_leaf + leaf, &word[0], &word[1], &word[2], &word[3]);
  const char *brand = (const char *)words + strspn((const char *)words, " ");
  int length = (int)strlen(brand);
  while (length && brand[length - 1] == ' ')
    length--;
  snprintf(name, (size_t)capacity, "%.*s", length, brand);
}
