/* The threads that build kernels. They outlast the call that starts them. */
#pragma once

#include "runtime/kernel_build.h"

enum { BUILDERS_MOST = 16 }; /* each holds tens of megabytes of LLVM state */

typedef struct BuildJob {
  KernelBuild build;
  Executable *executable;
} BuildJob;

typedef struct Builders {
  Executable *(*get)(KernelBuild *build); /* does one job */
  void (*on_end)(void *context);          /* NULL, or is called after the last */
  void *context;
  DiskStore store;
  bool are_detached; /* for a caller that may never come back to join them */

  _Atomic lt_status status; /* of the first failure, which ends the work */
  char message[ERROR_MESSAGE_CAPACITY];
  int64_t nanoseconds; /* the start, and afterwards the length */

  pid_t process;
  pthread_t threads[BUILDERS_MOST];
  int32_t thread_count;
  _Atomic int32_t at_work, next;
  int32_t count;
  BuildJob jobs[];
} Builders;

/* With room for that many jobs, and none yet. NULL on failure. */
Builders *builders_create(size_t capacity);

/* The disk cache, which stays open until the work ends, or NULL if it is not used. */
const DiskStore *builders_open_store(Builders *builders);

/* If no thread can be started, the caller does the work. Postpone fork() around it. */
void builders_start(Builders *builders);

/* Waits for the threads to be gone, unless they are detached. */
void builders_join(Builders *builders);

/* Once the work has ended, logs what it did, and returns its status. */
lt_status builders_report(const Builders *builders, int32_t *compiled);

/* Once detached ones have called `on_end`, joins the others, and releases the jobs' kernels. */
void builders_free(Builders *builders);
