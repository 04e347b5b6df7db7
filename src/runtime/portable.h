/* Kernels for other x86-64 machines than this one, from the bundled driver. */
#pragma once

#include "runtime/kernels.h"

enum { PORTABLE_LEVEL_COUNT = 3 };

/* From the narrowest vectors to the widest, as the driver names them. */
extern const char *const portable_levels[PORTABLE_LEVEL_COUNT];

/* This CPU's target, with just the instructions of a level. */
Target portable_target(const Target *own, int level);

/* Whether `machine` has every instruction of `target`. */
bool portable_fits(const Target *target, const Target *machine);

typedef struct PortableName {
  char text[32];
} PortableName;

/* Such as "avx512+vnni". */
PortableName portable_name(const Target *target);

/* Adds to the store each of the plan's kernels that it lacks. Hold no lock. */
lt_status portable_build(const Plan *plan, const Target *target, Binaries *store);
