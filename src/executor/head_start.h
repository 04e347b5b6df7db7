/* Starts a graph that repeats while its thread is still recording it.
 *
 * A host such as PyTorch takes milliseconds to record a model, and the CPU's other cores would idle
 * meanwhile. So once a thread has run one large graph twice in a row, it is expected to again. A
 * follower recognises the nodes as they are built, and an early run launches each kernel whose
 * nodes are all there. The real run goes on from that if it has the same plan, inputs and scalars.
 * Otherwise it is a miss: the early work is dropped, and the next head start has to wait longer. */
#pragma once

#include "executor/follower.h"

/* One for each thread. Zero-initialise it. */
typedef struct HeadStart {
  /* Of the thread's latest large run. */
  Hash key;
  int64_t newest_serial;
  int64_t run_number; /* among those of all threads */

  CompiledPlan *expected; /* NULL, or a reference to that run's plan, if it has repeated */
  Follower follower;
  EarlyRun *early;
  int64_t last_batch; /* by clock_now */
  Ticket ticket;      /* of all its early runs */

  int32_t penalty; /* the large runs that a miss rules out; hits wear it down */
  int32_t runs_to_sit_out;
} HeadStart;

/* The early work that a run of this graph will wait for. */
Ticket head_start_ticket(const HeadStart *head, const Flat *flat);

/* Call it for each run, once that has claimed its nodes. It sets `run->early` on a hit. Returns
 * NULL, or an early run to free once the claims have ended. */
EarlyRun *head_start_end(HeadStart *head, Thread *thread, const Flat *flat, Run *run);

/* Drops the early run of this thread, if it has one. Hold no lock for these two. */
void head_start_cancel(void);
void head_start_free(HeadStart *head);
