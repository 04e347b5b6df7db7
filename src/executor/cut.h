/* Cuts a graph that grows with no sync, so that its memory and its plan stay bounded. */
#pragma once

#include "graph/thread.h"

/* To be called after each op, with the size of its result, while a cut or a weighing is due. */
void cut_consider(Thread *thread, int64_t size);
