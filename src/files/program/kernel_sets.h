/* The native kernels in a file of programs: one set for each kind of x86-64 CPU.
 *
 * A set has the target that its kernels were scheduled for. The loader plans for that target and
 * not for its own machine's, so other cache sizes or another vendor need no other kernels. */
#pragma once

#include "files/program/format.h"

enum { KERNEL_SETS_MOST = 4 };

/* The distinct targets that the `kernels` of lt_program_save name. Returns how many. */
int kernel_sets_parse(Arena *arena, const char *kernels, Target targets[KERNEL_SETS_MOST]);

/* Compiles the programs for a target, and appends the set's bytes to `bytes`. */
lt_status kernel_sets_build(const Target *target, lt_program *const *programs, size_t count,
                            Text *bytes);

/* The set's item in the manifest. */
json_t *kernel_sets_describe(const Target *target, const char *entry);

/* Why a set of the manifest cannot run on the device, or NULL, and then its target. */
const char *kernel_sets_check(const json_t *set, const lt_device *device, Target *target);

/* Gives a program the file's kernels where they serve, and else compiles it. */
typedef struct FileKernels {
  PlanSource source;
  const lt_file *file;
  bool allows_native_code;
} FileKernels;

FileKernels kernel_sets_source(const lt_file *file, bool allows_native_code);
