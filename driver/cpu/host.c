/* Asks the processor and the operating system what this process may use. */
#include "driver/cpu/host.h"

#include "extension/cpu_extension.h"
#include "support/cgroup.h"
#include "support/error.h"
#include "support/file.h"
#include "support/integers.h"
#include "support/processors.h"

#include <cpuid.h>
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

static const char software_bfloat16[] = "+bf16", spare_adders[] = "+fadd", half_width[] = "+half";

static bool names_level(const char *limit, CpuLevel level) {
  size_t length = strlen(cpu_level_name(level));
  return strncmp(limit, cpu_level_name(level), length) == 0 &&
         (!limit[length] || strcmp(limit + length, software_bfloat16) == 0 ||
          strcmp(limit + length, spare_adders) == 0 || strcmp(limit + length, half_width) == 0);
}

CpuLevel cpu_host_level(void) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if (!limit || !limit[0]) return processor_level();
  for (CpuLevel level = 0; level < CPU_LEVEL_COUNT; level++)
    if (names_level(limit, level)) return (CpuLevel)min_i64(level, processor_level());
  error_set(LT_ERROR_ARGUMENT,
            "%s must be sse, avx2 or avx512, alone or with +bf16, +fadd or +half",
            CPU_EXTENSION_FEATURES_VARIABLE);
  return CPU_LEVEL_COUNT;
}

bool cpu_host_has_vnni(CpuLevel level) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if ((limit && limit[0]) || level == CPU_SSE) return false;
  if (level == CPU_AVX512) return __builtin_cpu_supports("avx512vnni");
  unsigned last_subleaf, features = 0, unused;
  if (__get_cpuid_count(7, 0, &last_subleaf, &unused, &unused, &unused) && last_subleaf >= 1)
    __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  return features & bit_AVXVNNI;
}

CpuBfloat16 cpu_host_bfloat16(CpuLevel level) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if (limit && strstr(limit, software_bfloat16)) return CPU_BFLOAT16_SOFTWARE;
  bool is_native =
      level == CPU_AVX512 && cpu_host_has_vnni(level) && __builtin_cpu_supports("avx512bf16");
  return is_native ? CPU_BFLOAT16_NATIVE : CPU_BFLOAT16_NONE;
}

bool cpu_host_has_spare_adders(CpuLevel level) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if (limit && limit[0])
    return level != CPU_SSE && (strstr(limit, spare_adders) || strstr(limit, half_width));
  return level == CPU_AVX512 && __builtin_cpu_is("amd");
}

/* Zen 4. */
bool cpu_host_has_half_width_units(CpuLevel level) {
  const char *limit = getenv(CPU_EXTENSION_FEATURES_VARIABLE);
  if (limit && limit[0]) return level != CPU_SSE && strstr(limit, half_width);
  return level == CPU_AVX512 && __builtin_cpu_is("amdfam19h");
}

/* Zen 1 and 2. */
bool cpu_host_has_slow_gathers(void) {
  return __builtin_cpu_is("amdfam17h");
}

bool cpu_host_is_intel(void) {
  return __builtin_cpu_is("intel");
}

uint32_t cpu_host_threads(void) {
  cpu_set_t mask;
  int64_t allowed = processors_of_process(&mask) ? CPU_COUNT(&mask) : get_nprocs();
  return (uint32_t)clamp_i64(min_i64(allowed, cgroup_quota()), 1, CPU_EXTENSION_MAX_THREADS);
}

static uint64_t read_cache_bytes(int index) {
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
  file_read_numbers("/sys/devices/system/cpu/cpu0/cache", folder, "size", &kilobytes, 1);
  int64_t bytes = kilobytes > 0 ? kilobytes << 10 : sysconf(caches[index].name);
  return (uint64_t)(bytes > 0 ? bytes : caches[index].usual_bytes);
}

uint64_t cpu_host_cache_bytes(int index) {
  static _Atomic uint64_t known[3];
  if (!known[index]) known[index] = read_cache_bytes(index);
  return known[index];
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
