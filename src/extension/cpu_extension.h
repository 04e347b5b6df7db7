/* The Level Zero extension by which the bundled driver offers what the core API cannot say.
 *
 * A module for such a device may import the functions below. <T> is a vector type, spelt like
 * v16f32, v8i64 or v16i8; `p` points to its element type, in any address space n, which is spelt
 * as a last suffix: lt_cpu_load_first_v16f32_p1. `count` is an i64 from 0 to any size; only the
 * first `count` lanes touch memory, and the other lanes read as zero.
 *
 *   <T>  lt_cpu_load_first_<T>_p<n>(p, count)
 *   <T>  lt_cpu_load_splat_<T>_p<n>(p)   one element in all lanes; never shared with another load
 *   void lt_cpu_store_first_<T>_p<n>(p, <T> value, count)
 *   <T>  lt_cpu_gather_<T>_p<n>(p, <i64 vector> indices, count)
 *   void lt_cpu_scatter_<T>_p<n>(p, <i64 vector> indices, <T> value, count)   in lane order
 *   void lt_cpu_store_stream_<T>_p<n>(p, <T> value)   bypasses the caches where p is aligned
 *   void lt_cpu_prefetch_p<n>(i8 *p)                  any address is allowed
 *   void lt_cpu_prefetch_far_p<n>(i8 *p)              the same, short of the first-level cache
 *
 * SPIR-V has at most 16 lanes, too few for bytes to fill a register. After
 *
 *   void lt_cpu_widen(copies)   a constant from 1 to 4
 *
 * and up to the end of its block, each load and whole or streamed store of a vector covers `copies`
 * of them, end to end. What is loaded may go through binary operators, conversions, comparisons of
 * integers and selections, and any other vector that it meets there is repeated.
 *
 * The dot products take vectors of i32 that are as wide as the device's. In each lane they add to
 * `sum` the products of the parts of `x` with those of `y`. Bytes of `x` are unsigned, and all else
 * is signed.
 *
 *   <T>  lt_cpu_dot_bytes_<T>(sum, x, y)    four bytes; only with `has_byte_dots`
 *   <T>  lt_cpu_dot_pairs_<T>(sum, x, y)    two bytes, into each 16-bit half, which must hold them
 *   <T>  lt_cpu_dot_halves_<T>(sum, x, y)   two halves
 *
 * These fused multiply-adds on such vectors of f32 leave their result in the register of `sum`, for
 * tiles whose sums leave no register to spare.
 *
 *   <T>  lt_cpu_add_product_<T>(sum, x, y)
 *   <T>  lt_cpu_subtract_product_<T>(sum, x, y)
 *
 * With `has_bfloat16_dots` there is one more, whose `sum` is a vector of f32 and whose halves are
 * bfloat16. It adds the product of the high halves and then that of the low, rounding each sum
 * once. Subnormal operands and sums become zero.
 *
 *   <T>  lt_cpu_dot_bfloat16_<T>(sum, x, y)
 */
#pragma once

#include <level_zero/ze_api.h>

/* Listed by zeDriverGetExtensionProperties. */
#define CPU_EXTENSION_NAME "ZE_lazytensor_cpu"

/* The driver takes either. The validation layer of Debian 13 lets an unknown type through only if
 * its top bit is set. */
#define CPU_EXTENSION_STRUCTURE_TYPE ((ze_structure_type_t)0xcc540001)
#define CPU_EXTENSION_FIRST_STRUCTURE_TYPE ((ze_structure_type_t)0x4c540001)

/* Chained to ze_device_properties_t. A device that is not a CPU leaves it untouched. */
typedef struct CpuExtensionProperties {
  ze_structure_type_t stype;
  void *pNext;
  uint32_t vector_bytes;
  uint32_t vector_registers;
  uint32_t has_mask_registers; /* then partial loads and stores cost no more than whole ones */
  uint32_t is_intel;           /* its prefetchers want other patterns than AMD's */
  uint64_t cache_bytes[3];     /* the data caches, from the first level */
  uint64_t private_bytes;      /* how much private and local memory one work-group may use */
  char code_identity[1024];    /* all that changes native code: the build, LLVM, CPU features */
  uint32_t has_byte_dots, has_bfloat16_dots;
  uint32_t has_spare_adders; /* additions take no time from multiply-adds, and registers abound */
  uint32_t has_half_width_units; /* a whole vector takes two cycles; a broadcast takes an adder */
} CpuExtensionProperties;

/* A build flag. The build log of a module that builds then holds its assembly. */
#define CPU_EXTENSION_ASSEMBLY_FLAG "-lt-assembly"

/* A build flag, which "sse", "avx2" or "avx512" follows with no space. The CPU device compiles for
 * just that level, whatever the host has. The module has no kernels, and only gives its binary. A
 * CPU device loads binaries of its own level and of the lower ones. */
#define CPU_EXTENSION_LEVEL_FLAG "-lt-level="

/* For tests: a build flag that gives the CPU the math functions of the NVIDIA device. */
#define CPU_EXTENSION_GPU_MATH_FLAG "-lt-gpu-math"

/* The names below are for zeDriverGetExtensionFunctionAddress, and act on the whole process. */

/* Sets how many threads run a kernel, the caller included, from the next launch on. 0 means as many
 * as the affinity mask and the cgroup quota allow. Returns the count then in force, which devices
 * also report as numEUsPerSubslice. */
#define CPU_EXTENSION_SET_THREADS "zeLazytensorSetThreadCount"
typedef uint32_t (*CpuExtensionSetThreads)(uint32_t count);
enum { CPU_EXTENSION_MAX_THREADS = 256 };

/* Makes zeDeviceGet list the devices of a kind, such as "cuda", that is hidden unless asked for.
 * They come after those already listed. Their ze_device_properties_t names begin with the kind. */
#define CPU_EXTENSION_ENABLE_DEVICES "zeLazytensorEnableDevices"
typedef ze_result_t (*CpuExtensionEnableDevices)(const char *kind);

/* Why the calling thread's last call failed, or "": for one, what a strict device caught. */
#define CPU_EXTENSION_LAST_ERROR "zeLazytensorGetLastError"
typedef const char *(*CpuExtensionLastError)(void);

/* For tests: how often the CPU's workers have joined a launch, and how often they have looked for
 * work in the share of another thread. */
#define CPU_EXTENSION_POOL_COUNTS "zeLazytensorGetPoolCounts"
typedef struct CpuExtensionPoolCounts {
  uint64_t calls_answered, shares_tried;
} CpuExtensionPoolCounts;
typedef CpuExtensionPoolCounts (*CpuExtensionGetPoolCounts)(void);

/* For tests: a strict device is lost once it has run `commands` more commands. Contexts that used
 * it stay lost; new ones work. */
#define CPU_EXTENSION_LOSE_DEVICE "zeLazytensorLoseDevice"
typedef ze_result_t (*CpuExtensionLoseDevice)(ze_device_handle_t device, uint64_t commands);

/* For tests: an environment variable, read once, that limits the CPU to "avx512", "avx2" or "sse",
 * without VNNI or AVX512_BF16. The suffix "+bf16" adds dot products of bfloat16, in software. */
#define CPU_EXTENSION_FEATURES_VARIABLE "LT_CPU_FEATURES"
