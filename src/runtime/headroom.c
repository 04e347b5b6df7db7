/* Estimates what a compile needs, and asks the system whether that could be mapped. */
#include "runtime/headroom.h"

#include "runtime/device_state.h"
#include "support/error.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
  LLVM_BYTES = 224 << 20,   /* LLVM and the libraries that it brings map less, up to version 22 */
  COMPILE_BYTES = 32 << 20, /* beyond what the thread's heap has reserved */
  HEAP_BYTES = 128 << 20,   /* glibc maps this to give a thread an aligned heap of half the size */
};

static Lock lock;
static int64_t claims; /* under the lock */
static atomic_bool is_llvm_loaded;

/* This meets ulimit -v, ulimit -d and strict overcommit alike, and touches no page. */
static bool can_map(int64_t bytes) {
  void *mapping = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) return false;
  munmap(mapping, (size_t)bytes);
  return true;
}

/* A thread that glibc could not give a heap gets a page of its own for each allocation. */
static bool has_heap(void) {
  enum { UNCACHED_BYTES = 1500 }; /* over what glibc keeps for each thread, and under half a page */
  void *block = malloc(UNCACHED_BYTES);
  bool is_from_heap = block && malloc_usable_size(block) / 2 < UNCACHED_BYTES;
  free(block);
  return is_from_heap;
}

static int64_t bytes_for(int64_t compiles) {
  return (is_llvm_loaded ? 0 : LLVM_BYTES) + compiles * COMPILE_BYTES;
}

int64_t headroom_threads(int64_t wanted, int64_t stack_bytes) {
  for (; wanted > 0; wanted--)
    if (can_map(bytes_for(wanted) + wanted * (stack_bytes + HEAP_BYTES))) return wanted;
  if (!can_map(stack_bytes)) pool_reclaim_host_memory();
  return 1;
}

/* Hold the lock. */
static int64_t bytes_for_one_more(void) {
  int64_t heap_bytes = has_heap() ? 0 : HEAP_BYTES;
  return heap_bytes + bytes_for(claims + 1);
}

static void drop_cached_memory(void) {
  lt_device *device;
  for (size_t i = 0; (device = device_at(i)); i++) {
    if (!device->is_open) continue;
    pool_trim(device, &device->memory);
    pool_trim(device, &device->staging);
  }
}

lt_status headroom_claim(void) {
  lock_acquire(&lock);
  bool fits, has_dropped = false;
  while (!(fits = can_map(bytes_for_one_more())) && (claims || !has_dropped)) {
    if (has_dropped)
      lock_wait(&lock);
    else
      drop_cached_memory();
    has_dropped = true;
  }
  if (fits)
    claims++;
  else
    error_set(LT_ERROR_MEMORY,
              "out of host memory: a compile found less than %" PRId64
              " MB of free address space; raise the process's limit, or warm the disk cache",
              bytes_for_one_more() >> 20);
  lock_release(&lock);
  return fits ? LT_OK : LT_ERROR_MEMORY;
}

void headroom_release(bool has_compiled) {
  lock_acquire(&lock);
  claims--;
  if (has_compiled) is_llvm_loaded = true;
  lock_wake_all(&lock);
  lock_release(&lock);
}
