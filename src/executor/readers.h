/* Finds the pending results that a run had better take along, if they are recent and short.
 *
 * A write to a part of a tensor copies all of it if something outside the run has yet to read the
 * old value. And a swollen value, which is a product far larger than its factors or a cheap
 * function of one, is stored if something outside the run has yet to read it. So reading one
 * gradient of attention would store the scores for the other two. */
#pragma once

#include "executor/flat.h"

enum { READERS_MOST_NODES = 64 };

/* The nodes are only compared, and may be gone. */
typedef struct NodeList {
  const Node *nodes[READERS_MOST_NODES];
  int count;
} NodeList;

/* The large values that a run would spend memory on, for the sake of readers outside it. */
typedef struct Burdens {
  NodeList copied, swollen;
} Burdens;

static inline bool burdens_exist(const Burdens *burdens) {
  return burdens->copied.count || burdens->swollen.count;
}

/* After flat_choose. */
void readers_list_burdens(Flat *flat, Burdens *burdens);

/* A new array with references to the roots, and then to the pending results that read a
 * burden. `*count` is updated. NULL on failure. Hold no lock. */
Node **readers_add(Thread *thread, Burdens *burdens, Node *const *roots, size_t *count);
