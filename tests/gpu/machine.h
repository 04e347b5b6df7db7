/* Runs a problem's plan without the runtime, on anything that can execute SPIR-V. */
#pragma once

#include "tests/gpu/problems.h"
#include "tests/harness.h"

typedef struct MachineArgument {
  bool is_pointer;
  union {
    void *pointer;
    int64_t integer;
  };
} MachineArgument;

typedef struct Machine {
  void *(*allocate)(size_t bytes); /* which the host can touch between launches */
  void (*release)(void *memory);
  /* Returns when the kernel is done. */
  void (*launch)(const Text *spirv, const Launch *launch, const MachineArgument *arguments);
} Machine;

/* A small GPU, whose few groups must each take several tasks. */
Target machine_target(void);

Plan machine_plan(const Problem *problem, const Target *target);

/* Changes the SPIR-V of a launch. */
typedef void Mutation(Text *spirv, void *context);

/* Returns how many elements of the result are wrong. `mutate` may be NULL. */
int64_t machine_solve(const Machine *machine, const Problem *problem, const Target *target,
                      Mutation *mutate, void *context);
