/* What the machine offers to this process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The levels of the x86-64 psABI that code is generated for. */
typedef enum CpuLevel { CPU_SSE, CPU_AVX2, CPU_AVX512, CPU_LEVEL_COUNT } CpuLevel;

static inline uint32_t cpu_vector_bytes(CpuLevel level) {
  return 16U << level;
}

/* How dot products of bfloat16 are made. The software form is slow, and is for tests. */
typedef enum CpuBfloat16 {
  CPU_BFLOAT16_NONE,
  CPU_BFLOAT16_NATIVE,
  CPU_BFLOAT16_SOFTWARE
} CpuBfloat16;

/* The highest that the processor has and CPU_EXTENSION_FEATURES_VARIABLE allows. If that variable
 * makes no sense, it sets the thread's error and returns CPU_LEVEL_COUNT. */
CpuLevel cpu_host_level(void);
const char *cpu_level_name(CpuLevel level);
/* Whether it has dot products of bytes on the vectors of that level, and that variable is unset. */
bool cpu_host_has_vnni(CpuLevel level);
CpuBfloat16 cpu_host_bfloat16(CpuLevel level);
bool cpu_host_has_spare_adders(CpuLevel level);
bool cpu_host_has_half_width_units(CpuLevel level);
/* Whether a load for each lane is faster than a gather instruction. */
bool cpu_host_has_slow_gathers(void);
bool cpu_host_is_intel(void);

/* How many threads can run at once, given the affinity mask and the cgroup's quota. */
uint32_t cpu_host_threads(void);

/* The data cache of level index + 1. */
uint64_t cpu_host_cache_bytes(int index);
uint64_t cpu_host_memory_bytes(void);
void cpu_host_name(char *name, int capacity);
