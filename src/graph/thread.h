/* What the library keeps for each thread that records. It is freed when the thread exits. */
#pragma once

#include "graph/growth.h"
#include "graph/labels.h"
#include "graph/latch.h"
#include "lazytensor.h"
#include "support/list.h"
#include "support/memory.h"

/* The owner of some handles: an op's frame, or a scope that the caller opened. */
typedef struct Scope {
  Link tensors;
  struct Scope *outer;
} Scope;

/* A step's kernels push the freed blocks out of the cache, so each is prefetched this many takes
 * before its own. */
enum { SPARES_AHEAD = 8 };

typedef struct SpareBlock {
  struct SpareBlock *next, *ahead; /* `ahead` is SPARES_AHEAD further down the list, or NULL */
} SpareBlock;

/* Freed blocks of one size. Taking one back costs a fraction of what malloc does. */
typedef struct Spares {
  SpareBlock *first;
  unsigned count;
  SpareBlock *newest[SPARES_AHEAD]; /* the list's first few, each at its height modulo this size */
} Spares;

typedef struct Thread Thread;
struct Node;

/* What follows a thread's recording. Both are called with no lock held. */
typedef struct Observer {
  void (*on_built)(Thread *thread, struct Node *node); /* for each that has operands */
  void (*on_watched_freed)(Thread *thread);
} Observer;

struct Thread {
  /* The outermost op that is being lowered. */
  const char *op;
  int op_depth;
  lt_device *device;
  Scope temporaries;
  bool was_given_null, was_given_nan, uses_float64;
  bool follows_failure; /* it was opened with `has_just_failed` set */

  /* The latest op or call on tensors gave NULL for a tensor, and nobody has asked why. So a NULL
   * for an optional tensor of the next op is taken to be that one. */
  bool has_just_failed;

  Scope *scope;    /* the caller's innermost, or NULL */
  uint64_t serial; /* of the next handle */
  Link pending;    /* storages, in the order of their last write */
  Latch *latch;    /* other threads unlink what they release */
  Link in_process; /* see thread_for_each */
  Growth growth;
  Spares spare_nodes, spare_tensors;

  struct Capture *capture;
  struct Tape *tape;       /* NULL unless it differentiates or captures */
  int sweeps;              /* pullbacks that it is running */
  struct Verdict *verdict; /* of the latest run with checks, until a wait or the next such run */
  struct Verdict *faulty;  /* an earlier one with a fault, for lt_wait to report */
  Labels labels;

  /* The executor's. */
  struct Workbench *workbench;
  void (*free_workbench)(struct Workbench *workbench);
  int64_t interrupted_read; /* the serial, plus one, of a node that a timed wait left pending */
  const Observer *observer; /* or NULL */
  const void *watched;      /* the address of a node, which another thread may have freed */
};

extern _Thread_local Thread *thread_current;

Thread *thread_create(void);

/* NULL on failure. */
static inline Thread *thread_get(void) {
  Thread *thread = thread_current;
  return thread ? thread : thread_create();
}

static inline void thread_note_failure(bool has_just_failed) {
  if (thread_current) thread_current->has_just_failed = has_just_failed;
}

void thread_free_workbench(Thread *thread);

/* Visits each thread, under a lock that keeps it from exiting. Only what its latch guards may be
 * used. */
void thread_for_each(void (*visit)(Thread *thread, void *context), void *context);

/* Enough for a training step. AddressSanitizer has to see every block being freed. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1 // NOLINT(bugprone-reserved-identifier): as gcc defines it
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
enum { SPARES_LIMIT = 0 };
#else
enum { SPARES_LIMIT = 1 << 15 };
#endif

static inline void *spares_take(Spares *spares, size_t bytes) {
  SpareBlock *block = spares->first;
  if (!block) return memory_allocate(bytes);
  spares->first = block->next;
  spares->newest[--spares->count % SPARES_AHEAD] = block->ahead;
  if (block->ahead) memory_prefetch(block->ahead, bytes);
  return block;
}

/* `spares` may be NULL. */
static inline void spares_give(Spares *spares, void *block) {
  if (!spares || spares->count == SPARES_LIMIT) {
    memory_free(block);
    return;
  }
  SpareBlock *spare = block, **newest = &spares->newest[spares->count++ % SPARES_AHEAD];
  *spare = (SpareBlock){spares->first, *newest};
  spares->first = *newest = spare;
}
