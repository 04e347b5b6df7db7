/* Deals the shards out to threads in turn. */
#include "support/shard.h"

#include <stdatomic.h>

_Thread_local int shard_plus_one;

int shard_choose(void) {
  static atomic_uint next;
  shard_plus_one = (int)(next++ % SHARD_COUNT) + 1;
  return shard_plus_one - 1;
}
