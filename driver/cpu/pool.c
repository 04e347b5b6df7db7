/* The thread pool.
 *
 * Each thread has a range of the job's items, the same from one launch to the next, so it finds its
 * data in its own cache. It takes from the front of that range, and then from the back of others'.
 * The job is over when its items are done, whoever did them: nobody waits for a late worker. A
 * worker reads the job only while it holds unfinished items, so it can never see a stale one. */
#include "driver/cpu/pool.h"

#include "driver/cpu/float_mode.h"
#include "driver/cpu/host.h"
#include "driver/cpu/memory.h"
#include "driver/cpu/placement.h"
#include "driver/cpu/thread.h"
#include "support/clock.h"
#include "support/integers.h"

#include <immintrin.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdalign.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  /* Two cache lines, because processors fetch lines in pairs. */
  APART = 128,
  /* Waking a sleeper costs its waker microseconds and takes tens of them, so a thread stays awake
   * across the gaps between the kernels of one step. */
  SPIN_NANOSECONDS = 250000,
  /* A few microseconds of spinning, after which a thread that shares the core gets a turn. */
  PAUSES_PER_YIELD = 256,
  /* A thread takes this fraction of what is left of a range: few atomics, and a fine-grained end.
   */
  CLAIM_DIVISOR = 4,
};

/* A word whose change one can wait for. */
typedef struct Signal {
  _Atomic uint32_t value;
  _Atomic bool has_sleepers;
} Signal;

typedef struct Range {
  uint32_t begin, end;
} Range;

typedef struct Share {
  alignas(APART) _Atomic uint64_t range; /* begin in the low half, end in the high */
} Share;

static struct {
  alignas(APART) Signal generation; /* counts jobs */
  _Atomic uint32_t share_count;
  CpuTask task;
  const void *context;
  uint64_t first_item;

  alignas(APART) Signal unfinished; /* items */
  alignas(APART) Signal threads;    /* the setting, or 0 before it is made */
  alignas(APART) _Atomic bool is_taken;
  uint32_t worker_count;
  Share shares[CPU_EXTENSION_MAX_THREADS];
} pool;

static void wake(Signal *signal) {
  if (signal->has_sleepers && atomic_exchange(&signal->has_sleepers, false))
    syscall(SYS_futex, &signal->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void sleep_while(Signal *signal, uint32_t value) {
  while (signal->value == value) {
    signal->has_sleepers = true;
    syscall(SYS_futex, &signal->value, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
  }
}

static void wait_while(Signal *signal, uint32_t value) {
  for (int64_t deadline = 0;; sched_yield()) {
    for (int i = 0; i < PAUSES_PER_YIELD; i++) {
      if (signal->value != value) return;
      _mm_pause();
    }
    int64_t now = clock_now();
    if (!deadline) deadline = now + SPIN_NANOSECONDS;
    if (now > deadline) break;
  }
  sleep_while(signal, value);
}

static uint64_t pack(uint64_t begin, uint64_t end) {
  return begin | end << 32;
}

static bool claim(Share *share, bool from_front, Range *claimed) {
  uint64_t seen = atomic_load_explicit(&share->range, memory_order_relaxed), left;
  do {
    uint32_t begin = (uint32_t)seen, end = (uint32_t)(seen >> 32);
    if (begin == end) return false;
    uint32_t count = (uint32_t)divide_up(end - begin, CLAIM_DIVISOR);
    *claimed = from_front ? (Range){begin, begin + count} : (Range){end - count, end};
    left = from_front ? pack(claimed->end, end) : pack(begin, claimed->begin);
  } while (!atomic_compare_exchange_weak(&share->range, &seen, left));
  return true;
}

static void drain(Share *share, bool is_own) {
  uint32_t done = 0;
  for (Range range; claim(share, is_own, &range); done += range.end - range.begin)
    pool.task(pool.context, pool.first_item + range.begin, pool.first_item + range.end);
  if (done && atomic_fetch_sub(&pool.unfinished.value, done) == done) wake(&pool.unfinished);
}

static void take_part(uint32_t thread) {
  uint32_t count = atomic_load_explicit(&pool.share_count, memory_order_relaxed);
  if (thread >= count) return;
  for (uint32_t i = thread; i < thread + count; i++)
    drain(&pool.shares[i < count ? i : i - count], i == thread);
}

static void *work(void *own_share) {
  uint32_t thread = (uint32_t)((Share *)own_share - pool.shares);
  cpu_float_mode_enter();
  /* The others take the share of a worker that cannot start. */
  if (!cpu_memory_scratch()) return NULL;
  cpu_placement_join(thread);
  for (;;) {
    uint32_t threads = pool.threads.value, generation = pool.generation.value;
    if (thread >= threads) {
      sleep_while(&pool.threads, threads);
      continue;
    }
    take_part(thread);
    wait_while(&pool.generation, generation);
  }
}

/* Starts as many as it can. */
static void start_workers(uint32_t count) {
  while (pool.worker_count < count && cpu_thread_start(work, &pool.shares[pool.worker_count + 1]))
    pool.worker_count++;
}

static void share_out(uint32_t count, uint32_t threads) {
  uint32_t share_count = (uint32_t)min_i64(count, threads);
  atomic_store_explicit(&pool.unfinished.value, count, memory_order_relaxed);
  atomic_store_explicit(&pool.share_count, share_count, memory_order_relaxed);
  for (uint64_t i = 0; i < share_count; i++)
    atomic_store_explicit(&pool.shares[i].range,
                          pack(count * i / share_count, count * (i + 1) / share_count),
                          memory_order_release);
  pool.generation.value++;
  wake(&pool.generation);
  take_part(0);
  for (uint32_t unfinished; (unfinished = pool.unfinished.value);)
    wait_while(&pool.unfinished, unfinished);
}

void cpu_pool_run(CpuTask task, const void *context, uint64_t count) {
  uint32_t threads = count > 1 ? cpu_pool_threads() : 1;
  if (threads == 1 || atomic_exchange(&pool.is_taken, true)) {
    if (count) task(context, 0, count);
    return;
  }
  if (pool.worker_count < threads - 1) start_workers(threads - 1);
  cpu_placement_clear_the_way(threads);
  pool.task = task;
  pool.context = context;
  for (pool.first_item = 0; count > UINT32_MAX; count -= UINT32_MAX) {
    share_out(UINT32_MAX, threads);
    pool.first_item += UINT32_MAX;
  }
  share_out((uint32_t)count, threads);
  atomic_store_explicit(&pool.is_taken, false, memory_order_release);
}

uint32_t cpu_pool_set_threads(uint32_t count) {
  count = count ? (uint32_t)min_i64(count, CPU_EXTENSION_MAX_THREADS) : cpu_host_threads();
  pool.threads.value = count;
  wake(&pool.threads);
  return count;
}

uint32_t cpu_pool_threads(void) {
  uint32_t unset = 0;
  if (pool.threads.value == unset)
    atomic_compare_exchange_strong(&pool.threads.value, &unset, cpu_host_threads());
  return pool.threads.value;
}

/* The child of a fork has no workers, and no job that another thread was running. */
static void forget_workers(void) {
  cpu_placement_forget();
  pool.worker_count = 0;
  pool.is_taken = false;
  for (uint32_t i = 0; i < pool.share_count; i++)
    pool.shares[i].range = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, forget_workers);
}
