/* Errors of execution: which outputs an index out of range spoils, and who is told. */
#pragma once

#include "executor/run.h"

/* For a run whose fault slot is `faults`. NULL on failure. */
Verdict *faults_create_verdict(const Run *run, Buffer *faults);

/* Waits for the verdict's run, unless that was done before. Hold no lock. */
lt_status faults_settle(Verdict *verdict);

/* Whether an input whose verdict, if it has one, is settled has no value. */
static inline bool faults_has_failed(const Node *node) {
  return node->verdict && node->verdict->blamed[node->verdict_index];
}

/* Settles an input's verdict, and fails if it has no value. Hold no lock. */
lt_status faults_check(const Node *node);

/* Takes over the verdict of a run that this thread started, to report at its next wait. */
void faults_remember(Thread *thread, Verdict *verdict);

/* Reports, once, the first fault in this thread's runs. */
lt_status faults_report(Thread *thread);
