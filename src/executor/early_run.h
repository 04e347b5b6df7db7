/* The first launches of a plan, made before its graph is whole. See head_start.h.
 *
 * It is told of the graph's nodes one by one, and can launch whatever needs no others. It writes
 * only to buffers of its own, and nobody sees those until a run with the same plan, inputs and
 * scalars takes them over. So it can be dropped at any time. */
#pragma once

#include "executor/derived.h"

typedef struct EarlyRun EarlyRun;

/* The plan runs on its own device. NULL on failure. */
EarlyRun *early_run_create(CompiledPlan *compiled);

/* NULL is fine. Its launches need not have finished. Hold no lock. */
void early_run_free(EarlyRun *early);

/* Says what a node of the plan's graph is. An input that a host can write to stays unknown. */
void early_run_learn(EarlyRun *early, int32_t index, const Node *node);

/* How many more launches it could make now, or -1 if it never will. */
int32_t early_run_count_ready(EarlyRun *early);

/* Makes those launches, unless the device is busy with their buffers. False if that fails, or an
 * input has changed: then it fits no run. */
bool early_run_launch(EarlyRun *early);

bool early_run_has_launched(const EarlyRun *early);
Ticket early_run_ticket(const EarlyRun *early);

/* Whether its launches are the first ones of the run of this flat graph. */
bool early_run_fits(const EarlyRun *early, const CompiledPlan *compiled, const Flat *flat);

/* Moves its own buffers and its derived values to such a run. Returns the count of its launches. */
int32_t early_run_hand_over(EarlyRun *early, Buffer **slots, Derived *derived);

/* Lets go of them instead. That calls no deleter. */
void early_run_drop_buffers(EarlyRun *early);
