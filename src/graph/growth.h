/* Decides when a graph that grows with no sync is cut: run without being asked, so that its memory
 * and its plan stay bounded. The whole heuristic is here; executor/cut.c makes the cut.
 *
 * Each thread has a logical clock, which ticks for each node that it records and for each
 * GROWTH_BYTES_PER_TICK of new input. The pending nodes behind a node cannot be counted in constant
 * time, so each node carries two upper bounds. Its weight is the sum of its operands' weights, and
 * counts shared nodes many times. Its age is the time since the oldest of them was recorded, and
 * counts unrelated nodes. A cut is due when both reach GRAPH_CUT_WEIGHT, and so does the time since
 * the last cut.
 *
 * A due cut then waits for its place. A loop that is cut at the same place in its body each time
 * gives the same graph each time, which needs only one plan. A place is known by a rolling hash of
 * the last few ops and their sizes. If it does not come again soon, any place will do.
 *
 * Results that are independent of each other make no heavy node, yet each may keep a large input
 * alive. So after every GROWTH_HELD_BYTES of new buffers the pending graph is weighed, and it is
 * cut at once if it alone holds that much. */
#pragma once

#include "support/integers.h"

#include <stdbool.h>
#include <stdint.h>

enum {
  /* A step of a large model has fewer nodes, and planning this many takes milliseconds. */
  GRAPH_CUT_WEIGHT = 1 << 14,
  /* So a graph is also cut when it holds 256 MB of new inputs. */
  GROWTH_BYTES_PER_TICK = 1 << 14,
  GROWTH_HELD_BYTES = 16 << 20,
};

/* One for each thread. Its times wrap. */
typedef struct Growth {
  uint32_t now, last_cut;
  uint16_t clock; /* tells the times of one thread from those of another */
  bool is_cut_due;
  uint32_t due_since, ops_since_due;
  int64_t new_bytes; /* of buffers, since the last sync or weighing */
  uint64_t place, place_of_last_cut;
} Growth;

/* When the oldest pending node behind a node was recorded. */
typedef struct Birth {
  uint32_t time;  /* by the clock of the thread that recorded the node */
  uint16_t clock; /* which that was */
  uint16_t age;   /* as of then, which is all that another thread can go by */
} Birth;

void growth_init(Growth *growth);

static inline uint32_t growth_weight_of_input(int64_t bytes) {
  return (uint32_t)min_i64(bytes / GROWTH_BYTES_PER_TICK, GRAPH_CUT_WEIGHT);
}

static inline void growth_count_node(Growth *growth) {
  growth->now++;
}

static inline void growth_count_buffer(Growth *growth, int64_t bytes) {
  growth->new_bytes =
      min_i64(growth->new_bytes + min_i64(bytes, GROWTH_HELD_BYTES), GROWTH_HELD_BYTES);
}

static inline bool growth_is_weighing_due(const Growth *growth) {
  return growth->new_bytes == GROWTH_HELD_BYTES;
}

static inline void growth_count_input(Growth *growth, int64_t bytes) {
  growth_count_buffer(growth, bytes);
  growth->now += growth_weight_of_input(bytes);
}

static inline Birth growth_birth(const Growth *growth, uint32_t age) {
  return (Birth){growth->now - age, growth->clock, age < UINT16_MAX ? age : UINT16_MAX};
}

static inline uint32_t growth_age(const Growth *growth, Birth birth) {
  return birth.clock == growth->clock ? growth->now - birth.time : birth.age + 1U;
}

/* Takes note of a new node, which may make a cut due. Returns the weight for it to keep. */
static inline uint32_t growth_weigh(Growth *growth, uint32_t weight, uint32_t age) {
  if (weight < GRAPH_CUT_WEIGHT) return weight;
  if (age >= GRAPH_CUT_WEIGHT && growth->now - growth->last_cut >= GRAPH_CUT_WEIGHT &&
      !growth->is_cut_due) {
    growth->is_cut_due = true;
    growth->due_since = growth->now;
    growth->ops_since_due = 0;
  }
  return GRAPH_CUT_WEIGHT;
}

/* For when the graph has gone some other way: it was run, or captured. */
static inline void growth_cancel_cut(Growth *growth) {
  growth->is_cut_due = false;
}

/* Call it after each op while a cut is due, with the size of the op's result. If it returns true,
 * the cut counts as made. */
bool growth_reaches_cut(Growth *growth, const char *op, int64_t size);
