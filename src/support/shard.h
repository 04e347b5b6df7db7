/* Splits what every thread writes into shards, so that two threads seldom share a cache line. */
#pragma once

/* Processors fetch lines in pairs. */
enum { SHARD_COUNT = 16, SHARD_BYTES = 128 };

extern _Thread_local int shard_plus_one;

int shard_choose(void);

/* The same for a thread's whole life. */
static inline int shard_of_thread(void) {
  int chosen = shard_plus_one;
  return chosen ? chosen - 1 : shard_choose();
}
