/* Errors of execution: which outputs an index out of range spoils, and who is told. */
#pragma once

#include "executor/run.h"

/* For a run whose fault slot is `faults`. NULL on failure. */
Verdict *faults_create_verdict(const Run *run, Buffer *faults);

/* Waits for the verdict's run, and settles it unless `deadline` comes first. Hold no lock. */
lt_status faults_settle_until(Verdict *verdict, int64_t deadline);

/* Whether an input whose verdict, if it has one, is settled has no value. */
static inline bool faults_has_failed(const Node *node) {
  return node->verdict && node->verdict->blamed[node->verdict_index];
}

/* The failure that a node inherits from an input of its run. */
typedef struct Blame {
  Verdict *verdict; /* or NULL */
  int32_t index;
} Blame;

/* Sets `*blames` to a new array with an item for each node, or to NULL if no input has failed. The
 * inputs' verdicts are settled. */
lt_status faults_inherit(const Flat *flat, const Graph *graph, Blame **blames);
void faults_free_blames(Blame *blames, int32_t count);

/* Settles an input's verdict, and fails if it has no value. Hold no lock. */
lt_status faults_check(const Node *node);

/* Takes over the verdict of a run that this thread started, to report at its next wait. */
void faults_remember(Thread *thread, Verdict *verdict);

/* Reports, once, the first fault in this thread's runs. */
lt_status faults_report(Thread *thread);
