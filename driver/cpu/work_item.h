/* The interface between compiled kernels and the code that runs them on the host's processor. */
#pragma once

#include <stdint.h>

/* What an item that stops at a shuffle offers, and the number of the item whose word it wants. */
typedef struct Exchange {
  uint32_t word, partner;
} Exchange;

typedef struct WorkItem {
  uint64_t group_id[3], group_count[3];
  /* The rest is read only by the strict device's kernels. */
  uint64_t local_id[3], group_size[3];
  uint64_t barrier;  /* the one to go on from, or 0 to start */
  Exchange exchange; /* when it goes on from a shuffle, `word` is the partner's */
  /* Checks an access, and returns the host address at which to make it. */
  char *(*access)(struct WorkItem *item, uint64_t address, uint64_t bytes, uint32_t alignment,
                  uint32_t kind);
} WorkItem;

typedef enum AccessKind { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } AccessKind;

/* Of both kinds of memory: that of the widest type, a vector of 16 doubles. */
enum { WORK_ITEM_MEMORY_ALIGNMENT = 128 };

/* Returns the number of the barrier at which the item stopped, or 0 once it is done. */
typedef uint32_t (*KernelEntry)(const char *arguments, WorkItem *item, char *private_memory,
                                char *local_memory);
