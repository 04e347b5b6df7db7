/* A captured function, ready to run.
 *
 * A run numbers its values: first what each source held before it, then the plan's outputs, and
 * then the constants.
 *
 * It is recorded again from its trace, in place of a run of its plan, inside a capture, where its
 * gradient may be wanted, and if it has host steps. */
#pragma once

#include "executor/plan_cache.h"
#include "graph/capture.h"
#include "graph/trace.h"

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

  Trace *trace; /* whose results are the outputs; NULL once it is trimmed */
  bool has_host_steps;
  bool is_loaded; /* from a file, which keeps no gradient rules */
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

/* Its attribute is then the index of its source. */
static inline bool program_is_stand_in(const lt_program *program, const Node *node) {
  return node_prim(node) == PRIM_INPUT && node->verdict == &verdict_captured &&
         node->attribute < (uint64_t)program->source_count;
}

/* Whether a run on these arguments has to be recorded. */
bool program_must_inline(const lt_program *program, const Thread *thread,
                         lt_tensor *const *arguments);

/* Records the program from the values of its sources, and puts its outputs after them. */
lt_status program_inline(const lt_program *program, Thread *thread, Node **values);

/* During a capture this is a shadow, and NULL on failure. Only its first use there can fail. */
static inline Storage *program_storage(const Source *source, lt_tensor *const *arguments) {
  return capture_redirect(thread_current,
                          source->held ? source->held : arguments[source->argument]->storage);
}
