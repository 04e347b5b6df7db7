/* What a schedule is given to turn a fusion into launches.
 *
 * A schedule has two halves. While a plan is made, it looks at a fusion's extents and strides,
 * picks a variant, and calls planner_launch. If that kernel is in no cache, its emitter runs later,
 * and sees only what is in the kernel's key: the variant and the fusion's structure. */
#pragma once

#include "lowering/fuse/fusion.h"
#include "lowering/plan.h"

typedef struct Body Body;

typedef struct Schedule {
  const char *name; /* unique within a kind of target */
  void (*emit)(Body *body, const void *variant);
} Schedule;

enum { LAUNCH_MAX_PARAMETERS = 8 };

typedef struct LaunchShape {
  const Schedule *schedule;
  const void *variant; /* hashed as bytes, so it has no padding and no pointer */
  size_t variant_bytes;
  uint32_t literal_axes; /* strides from -1 to 4 are compiled in along these; 0 is along any */
  int64_t parameters[LAUNCH_MAX_PARAMETERS]; /* kernel arguments, such as the size of a block */
  int parameter_count;
  int64_t group_count[3], group_size[3]; /* 0 stands for 1 */
  bool only_unit_literals; /* then only 1 is compiled in along `literal_axes`: fewer kernels */
  uint32_t fixed_axes;     /* along these, all strides from 0 to 65,535 are compiled in */
} LaunchShape;

typedef struct PlannedBuffer {
  int64_t bytes;
  int32_t owner;       /* the buffer whose memory it is in: itself, unless it took one over */
  int32_t last_launch; /* that uses an owner's memory */
  int32_t slot;
  int32_t derivation; /* that fills it, or NONE */
  /* The buffers that are derived from just one source make a list, the latest first. */
  int32_t latest_derived, earlier_derived;
  struct Packings *packings; /* of it, by the latest products; may be NULL */
} PlannedBuffer;

typedef struct Planner {
  Arena *arena; /* gone when the plan is made */
  const Graph *graph;
  const Target *target;
  Plan *plan;
  PlannedBuffer *buffers;
  int32_t buffer_count;
} Planner;

/* A new buffer, which lives from the first launch that has an access to it until the last. */
int32_t planner_temporary(Planner *planner, int64_t bytes);

/* A launch that is not yet in the plan. Every access becomes a pointer argument, so one that no
 * expression uses can carry scratch. */
Launch planner_build(const Planner *planner, const Fusion *fusion, const LaunchShape *shape);

/* Gives a launch shorter extents than it was built for. Its schedule must allow idle tasks. */
void planner_shorten(Launch *launch, const int64_t *extents);

/* Appends a launch to the plan. */
void planner_commit(Planner *planner, Launch launch);

/* Builds a launch and commits it. */
void planner_launch(Planner *planner, const Fusion *fusion, const LaunchShape *shape);
