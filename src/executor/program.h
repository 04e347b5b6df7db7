/* A captured function, ready to run.
 *
 * A run numbers its values: first what each source held before it, then the plan's outputs, and
 * then the constants. */
#pragma once

#include "executor/plan_cache.h"
#include "graph/tensor.h"

/* What a tensor is like, apart from its storage. */
typedef struct Form {
  lt_dtype dtype;
  lt_device *device; /* NULL for a weak scalar */
  Scalar scalar;
  bool is_view;
  Layout layout;
} Form;

typedef struct Parameter {
  Form form;
  int32_t source; /* -1 for a weak scalar */
} Parameter;

/* A storage from outside the function. */
typedef struct Source {
  int32_t argument; /* the first that is in it, or -1 */
  Storage *held;    /* if the function found it for itself: it must be this one, */
  uint64_t resizes; /* and not have been resized since */
  int64_t size;
  bool is_plain;   /* it is just one argument's elements in order, wherever those may be */
  bool is_read;    /* its value is an input of the plan, or is handed on */
  bool is_viewed;  /* by a result */
  bool is_donated; /* the plan overwrites its buffer */
  int32_t written; /* the value that it has after the run, or -1 */
} Source;

/* A view of a source, or of an earlier result, or else the first handle on a value. */
typedef struct Result {
  Form form;
  int32_t source, earlier, value; /* each may be -1; all three are for a weak scalar */
} Result;

typedef struct RandomKey {
  int32_t node, draw; /* the second is its place among the draws */
} RandomKey;

struct lt_program {
  Parameter *parameters;
  Source *sources;
  Result *results;
  Node **constants;
  int32_t parameter_count, source_count, result_count, output_count, constant_count;
  int32_t draw_count; /* of random keys, used or not */

  CompiledPlan *compiled; /* NULL if there is nothing to compute */
  uint64_t *scalars;      /* by node, as are the next three */
  const char **ops;
  CheckSite **sites;
  int32_t *values; /* of an input or an output */
  RandomKey *random_keys;
  int32_t node_count, random_key_count;
};

/* Starts a capture, and fills `stand_ins` with new handles that are in no scope. */
lt_status program_begin(Thread *thread, lt_tensor *const *arguments, size_t count,
                        lt_tensor **stand_ins);

/* A new reference to the plan of a flat whose key is written, with its kernels ready, or NULL. */
CompiledPlan *program_compile(const Flat *flat);

/* Another way to the same. */
typedef struct PlanSource {
  CompiledPlan *(*get)(struct PlanSource *source, const Flat *flat);
} PlanSource;

/* Makes the program of the thread's capture, which goes on until the caller stops it. `source` may
 * be NULL. */
lt_program *program_make(Thread *thread, lt_tensor *const *results, size_t count,
                         PlanSource *source);

/* Fails with LT_ERROR_MISMATCH unless the program fits these arguments. */
lt_status program_check(const lt_program *program, lt_tensor *const *arguments);

/* Runs a program that fits, and fills `results` with new handles that are in no scope. */
lt_status program_run(const lt_program *program, Thread *thread, lt_tensor *const *arguments,
                      lt_tensor **results);

void program_free(lt_program *program);

static inline Storage *program_storage(const Source *source, lt_tensor *const *arguments) {
  return source->held ? source->held : arguments[source->argument]->storage;
}
