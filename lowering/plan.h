/* A plan: the kernel launches that compute one graph, and the buffers that they use. */
#pragma once

#include "ir/graph.h"
#include "lowering/target.h"
#include "support/arena.h"
#include "support/text.h"

/* A kernel's structure, without extents or scalar values. */
typedef struct Kernel Kernel;

typedef enum SlotKind {
  SLOT_INPUT,     /* the buffer of input `node` */
  SLOT_FRESH,     /* `bytes` to allocate, which an output will keep; a temporary may use it first */
  SLOT_TEMPORARY, /* `bytes` needed only during the run; it is reused within the plan */
  SLOT_FAULTS,    /* one int64 for each of Plan.checks: zero before the run, then any bad index */
  SLOT_DERIVED,   /* `bytes` of a Derivation */
} SlotKind;

typedef struct Slot {
  SlotKind kind;
  int32_t node;
  int64_t bytes;
  bool is_overwritten; /* a donated input that some launch writes to */
} Slot;

typedef enum ArgumentKind {
  ARGUMENT_BUFFER,  /* a pointer, `value` bytes into slot `index` */
  ARGUMENT_SCALAR,  /* the first `value` bytes of the bits of scalar node `index` */
  ARGUMENT_INTEGER, /* `value`, as an int64 */
  ARGUMENT_IS_KEPT, /* an int64: 1 if the slot of derivation `index` has a kept buffer, else 0 */
} ArgumentKind;

typedef struct Argument {
  ArgumentKind kind;
  int32_t index;
  int64_t value;
} Argument;

/* Each launch must finish before the next starts. */
typedef struct Launch {
  const Kernel *kernel;
  uint32_t group_count[3], group_size[3];
  uint32_t group_count_if_kept[3]; /* or zeros; for a run that keeps `kept_derivation` */
  int32_t kept_derivation;
  Argument *arguments;
  int32_t argument_count;
  const int32_t *nodes; /* the graph nodes that it computes, for reports */
  int32_t node_count;
  bool is_optional; /* only a run that keeps its result makes it: see Derivation */
} Launch;

/* A value that one launch makes from inputs and scalars alone, such as a packed weight. While those
 * do not change, a run can take it from an earlier one and skip that launch. */
typedef struct Derivation {
  int32_t launch, slot;
  /* The slot whose buffer serves a run that does not keep the value. If the launch is optional, the
   * value is then not made at all, and its readers do without it. */
  int32_t stand_in;
  int32_t *inputs, *scalars; /* the slots and the nodes that it depends on; there is an input */
  int32_t input_count, scalar_count;
  const void *recipe; /* bytes that are equal, in any plan, only if the function is */
  size_t recipe_bytes;
} Derivation;

enum { DERIVATION_MOST_INPUTS = 16 };

/* Where an output is after the run: at the start of its own slot, fresh or a donated input's. */
typedef struct PlanOutput {
  int32_t node, slot;
} PlanOutput;

typedef struct Plan {
  Arena arena; /* holds everything below; nothing points into the graph */
  Slot *slots;
  Launch *launches;
  PlanOutput *outputs;     /* in node order */
  int32_t *checks;         /* the PRIM_CHECK_INDEX nodes */
  Derivation *derivations; /* in launch order */
  int32_t slot_count, launch_count, output_count, check_count, derivation_count;
  int64_t written_bytes; /* by its kernels, short of their scratch */
} Plan;

/* Each, if not NULL, gets a stage of the making as text. */
typedef struct PlanDump {
  Text *graphs; /* as recorded, and after each rewrite that changed it */
  Text *fusions;
} PlanDump;

/* Rewrites, fuses and schedules a graph. It needs no LLVM. On failure there is nothing to free. */
lt_status plan_make(const Graph *graph, const Target *target, PlanDump dump, Plan *plan);
void plan_free(Plan *plan);

/* Bytes that are equal for two kernels of one target just when their code is. */
const void *kernel_key(const Kernel *kernel, size_t *bytes);

/* The kind of kernel, such as "elementwise" or "matmul". */
const char *kernel_name(const Kernel *kernel);

/* Appends the kernel's SPIR-V, whose entry point is KERNEL_ENTRY_POINT, to `spirv`. The other two
 * texts, if not NULL, get the earlier stages. Opens the LLVM plug-in on first use. Thread-safe. */
lt_status kernel_to_spirv(const Kernel *kernel, const Target *target, Text *spirv, Text *loops,
                          Text *llvm_ir);

#define KERNEL_ENTRY_POINT "lazytensor_kernel"
