/* The run of a flat graph, from the claim on its nodes until they have become inputs. */
#pragma once

#include "executor/run.h"

/* Under node_lock, with the nodes frozen and fork() postponed. See graph/node.h. */
void claimed_run_begin(Flat *flat, const Thread *thread);

/* Starts the plan, with no lock held, and ends the claims even on failure. It fills in the run's
 * callbacks, scalars and ops. */
lt_status claimed_run_finish(const Flat *flat, Run *run, Node **garbage);
