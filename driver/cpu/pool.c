/* The thread pool.
 *
 * A caller splits its items into shares, and hires a crew of idle workers: no more than it has
 * shares for, and no more than its fair part of the pool. Each worker waits on a word of its own,
 * so the others are not woken. A caller alone always gives a worker the same share, which thus
 * finds its data in its own cache. A thread takes from the front of its share, and then from the
 * back of others'. A worker tries only a few of those; the caller tries them all.
 *
 * When callers come and go, crews follow between two claims: a worker past the fair part leaves,
 * and a caller that is short of it hires.
 *
 * The job is over when its items are done, whoever did them: nobody waits for a late worker. A
 * worker reads the task only while it holds unfinished items, so it can never see a stale one.
 *
 * One worker at a time can be a deputy: a caller on behalf of a host thread that is busy. Its jobs
 * are then a worker short, and a host thread that waits for them takes that worker's place. */
#include "driver/cpu/pool.h"

#include "driver/cpu/float_mode.h"
#include "driver/cpu/futex.h"
#include "driver/cpu/host.h"
#include "driver/cpu/memory.h"
#include "driver/cpu/placement.h"
#include "driver/cpu/thread.h"
#include "support/clock.h"
#include "support/integers.h"

#include <immintrin.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

enum {
  MAX_THREADS = CPU_EXTENSION_MAX_THREADS,
  SET_WORDS = MAX_THREADS / 64,
  /* Further callers work alone. So many leave few workers for each. */
  MAX_JOBS = 32,
  /* A thread takes this fraction of what is left of a share: few atomics, and a fine-grained end.
   */
  CLAIM_DIVISOR = 4,
  /* In place of a job's number, it calls a worker to be the deputy. */
  DEPUTY_CALL = MAX_JOBS,
};

typedef struct Range {
  uint32_t begin, end;
} Range;

typedef struct Share {
  alignas(CPU_APART) _Atomic uint64_t range; /* begin in the low half, end in the high */
} Share;

typedef _Atomic uint64_t WorkerSet[SET_WORDS];

/* Jobs are reused and never freed, so a late worker may look at one at any time. */
typedef struct Job {
  alignas(CPU_APART) _Atomic uint32_t share_count;
  CpuTask task;
  const void *context;
  uint64_t first_item;

  alignas(CPU_APART) Signal unfinished; /* items */

  alignas(CPU_APART) _Atomic bool is_taken;
  WorkerSet crew;
  uint16_t calls;
  Share shares[MAX_THREADS];
} Job;

/* What a worker finds in its word. */
typedef union Call {
  struct {
    uint8_t job, share;
    uint16_t serial;
  };
  uint32_t bits;
} Call;
_Static_assert(MAX_THREADS <= UINT8_MAX + 1, "a share's number must fit in a call");

typedef struct Worker {
  alignas(CPU_APART) Signal call;
  bool is_started; /* belongs to whoever has hired it */
  alignas(CPU_APART) _Atomic uint64_t calls_answered, shares_tried;
} Worker;

static struct {
  alignas(CPU_APART) _Atomic uint32_t threads; /* the setting, or 0 before it is made */
  _Atomic uint32_t rivals;                     /* the callers other than that of the first job */
  alignas(CPU_APART) WorkerSet hired;
  Worker workers[MAX_THREADS]; /* from 1: a caller is number 0 */
  Job jobs[MAX_JOBS];
} pool;

static struct {
  alignas(CPU_APART) Signal news; /* for its assistants */
  Job *_Atomic job;               /* or NULL, between two */
  alignas(CPU_APART) void (*duty)(void);
  uint16_t calls;
} deputy;

/* This thread's number while it is the deputy, or else 0. */
static _Thread_local uint32_t deputy_number;

/* The most workers that one job may have now. */
static uint32_t fair_part(void) {
  uint32_t rivals = atomic_load_explicit(&pool.rivals, memory_order_relaxed);
  uint32_t workers = atomic_load_explicit(&pool.threads, memory_order_relaxed) - 1;
  return rivals ? workers / (rivals + pool.jobs[0].is_taken) : workers;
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

static void hire(Job *job);

/* Works on a share as the owner of share `own`, and returns whether it did any of it. */
static bool drain(Job *job, uint32_t share, uint32_t own) {
  uint32_t done = 0;
  for (Range range; own <= fair_part() && claim(&job->shares[share], share == own, &range);) {
    if (own == 0 && done) hire(job);
    job->task(job->context, job->first_item + range.begin, job->first_item + range.end);
    done += range.end - range.begin;
  }
  if (done && atomic_fetch_sub(&job->unfinished.value, done) == done) signal_wake(&job->unfinished);
  return done;
}

static void count_up(_Atomic uint64_t *own_count, uint64_t amount) {
  uint64_t count = atomic_load_explicit(own_count, memory_order_relaxed);
  atomic_store_explicit(own_count, count + amount, memory_order_relaxed);
}

/* It tries the shares at distances of 1, 2, 4 and so on, and goes on from any that has work.
 * Returns how many it tried. */
static uint32_t help(Job *job, uint32_t own) {
  uint32_t count = atomic_load_explicit(&job->share_count, memory_order_relaxed), tried = 0;
  if (own >= count) return 0;
  drain(job, own, own);
  for (uint32_t hop = 1; hop < count; hop *= 2) {
    uint32_t distance = hop, end = (uint32_t)min_i64(2 * (int64_t)hop, count);
    do
      tried++;
    while (drain(job, (own + distance) % count, own) && ++distance < end);
  }
  return tried;
}

static void leave(Job *job, uint32_t number) {
  uint64_t bit = UINT64_C(1) << number % 64;
  if (atomic_fetch_and(&job->crew[number / 64], ~bit) & bit) pool.hired[number / 64] &= ~bit;
}

static void *work(void *self) {
  Worker *worker = self;
  uint32_t number = (uint32_t)(worker - pool.workers);
  cpu_float_mode_enter();
  /* The others take the share of a worker that cannot start. */
  if (!cpu_memory_scratch()) return NULL;
  cpu_placement_join(number);
  for (Call call = {0};;) {
    signal_wait_while(&worker->call, call.bits);
    call.bits = worker->call.value;
    count_up(&worker->calls_answered, 1);
    if (call.job == DEPUTY_CALL) {
      deputy_number = number;
      deputy.duty();
      continue;
    }
    count_up(&worker->shares_tried, help(&pool.jobs[call.job], call.share));
    if (call.share > fair_part()) leave(&pool.jobs[call.job], number);
  }
}

/* Takes up to `wanted` of the idle workers of one word of the set, the lowest first. */
static uint64_t take_idle(uint32_t word, uint32_t wanted) {
  int64_t usable = min_i64((int64_t)pool.threads - 64 * (int64_t)word, 64);
  if (usable <= 0) return 0;
  uint64_t workers = UINT64_MAX >> (64 - usable) & (word ? UINT64_MAX : ~UINT64_C(1));
  uint64_t hired = atomic_load_explicit(&pool.hired[word], memory_order_relaxed), taken;
  do {
    uint64_t idle = workers & ~hired, rest = idle;
    for (uint32_t i = 0; i < wanted && rest; i++)
      rest &= rest - 1;
    taken = idle ^ rest;
  } while (taken && !atomic_compare_exchange_weak(&pool.hired[word], &hired, hired | taken));
  return taken;
}

/* The calls are all written before any is waited for, so that their cache misses overlap. */
static void call_workers(Job *job, Worker *workers, uint64_t taken, uint32_t first_share) {
  Call call = {{(uint8_t)(job - pool.jobs), (uint8_t)first_share, ++job->calls}};
  for (uint64_t rest = taken; rest; rest &= rest - 1, call.share++) {
    Worker *worker = &workers[__builtin_ctzll(rest)];
    atomic_store_explicit(&worker->call.value, call.bits, memory_order_release);
    if (!worker->is_started) worker->is_started = cpu_thread_start(work, worker);
  }
  job->crew[(workers - pool.workers) / 64] |= taken; /* a full barrier, on x86 */
  for (uint64_t rest = taken; rest; rest &= rest - 1)
    signal_wake(&workers[__builtin_ctzll(rest)].call);
}

static void hire(Job *job) {
  uint32_t wanted = (uint32_t)min_i64(job->share_count - 1, fair_part()), size = 0;
  for (uint32_t word = 0; word < SET_WORDS; word++)
    if (job->crew[word]) size += (uint32_t)__builtin_popcountll(job->crew[word]);
  for (uint32_t word = 0; word < SET_WORDS && size < wanted; word++) {
    uint64_t taken = take_idle(word, wanted - size);
    if (taken) call_workers(job, &pool.workers[64 * word], taken, size + 1);
    size += (uint32_t)__builtin_popcountll(taken);
  }
}

static void dismiss(Job *job) {
  for (uint32_t word = 0; word < SET_WORDS; word++)
    if (job->crew[word]) pool.hired[word] &= ~atomic_exchange(&job->crew[word], 0);
}

static void share_out(Job *job, uint32_t count, uint32_t threads) {
  uint32_t share_count = (uint32_t)min_i64(count, threads);
  atomic_store_explicit(&job->unfinished.value, count, memory_order_relaxed);
  atomic_store_explicit(&job->share_count, share_count, memory_order_relaxed);
  for (uint64_t i = 0; i < share_count; i++)
    atomic_store_explicit(&job->shares[i].range,
                          pack(count * i / share_count, count * (i + 1) / share_count),
                          memory_order_release);
  hire(job);
  if (deputy_number) {
    atomic_store_explicit(&deputy.job, job, memory_order_relaxed);
    cpu_pool_alert_assistants();
  }
  for (uint32_t share = 0; share < share_count; share++)
    drain(job, share, 0);
  for (uint32_t unfinished; (unfinished = job->unfinished.value);)
    signal_wait_while(&job->unfinished, unfinished);
  if (deputy_number) atomic_store_explicit(&deputy.job, NULL, memory_order_relaxed);
  dismiss(job);
}

static Job *take_job(void) {
  for (Job *job = pool.jobs; job < pool.jobs + MAX_JOBS; job++)
    if (!job->is_taken && !atomic_exchange(&job->is_taken, true)) return job;
  return NULL;
}

static void run_job(Job *job, uint64_t count, uint32_t threads) {
  for (job->first_item = 0; count > UINT32_MAX; count -= UINT32_MAX) {
    share_out(job, UINT32_MAX, threads);
    job->first_item += UINT32_MAX;
  }
  share_out(job, (uint32_t)count, threads);
}

void cpu_pool_run(CpuTask task, const void *context, uint64_t count) {
  uint32_t threads = count > 1 ? cpu_pool_threads() : 1;
  if (threads == 1) {
    if (count) task(context, 0, count);
    return;
  }
  Job *job = take_job();
  bool is_rival = job != pool.jobs;
  if (is_rival)
    pool.rivals++;
  else if (!pool.rivals && !deputy_number)
    cpu_placement_clear_the_way(threads);
  if (job) {
    job->task = task;
    job->context = context;
    run_job(job, count, threads);
    atomic_store_explicit(&job->is_taken, false, memory_order_release);
  } else {
    task(context, 0, count);
  }
  if (is_rival) pool.rivals--;
}

bool cpu_pool_appoint_deputy(void (*duty)(void)) {
  uint64_t taken = take_idle(0, 1);
  if (!taken) return false;
  Worker *worker = &pool.workers[__builtin_ctzll(taken)];
  if (!worker->calls_answered) { /* it may never start */
    pool.hired[0] &= ~taken;
    return false;
  }
  deputy.duty = duty;
  worker->call.value = (Call){{DEPUTY_CALL, .serial = ++deputy.calls}}.bits;
  signal_wake(&worker->call);
  return true;
}

void cpu_pool_resign(void) {
  pool.hired[0] &= ~(UINT64_C(1) << deputy_number);
  deputy_number = 0;
  cpu_pool_alert_assistants();
}

void cpu_pool_assist(bool (*is_over)(const void *context), const void *context, int64_t deadline) {
  if (!cpu_memory_scratch()) return;
  unsigned host_mode = cpu_float_mode_enter();
  for (uint32_t news = deputy.news.value; !is_over(context) && clock_now() < deadline;
       news = deputy.news.value) {
    Job *job = deputy.job;
    if (job) help(job, (uint32_t)max_i64(job->share_count - 1, 1)); /* the crew has the others */
    signal_wait_until(&deputy.news, news, deadline);
  }
  cpu_float_mode_leave(host_mode);
}

void cpu_pool_alert_assistants(void) {
  deputy.news.value++;
  signal_wake(&deputy.news);
}

uint32_t cpu_pool_set_threads(uint32_t count) {
  count = count ? (uint32_t)min_i64(count, MAX_THREADS) : cpu_host_threads();
  pool.threads = count;
  return count;
}

uint32_t cpu_pool_threads(void) {
  uint32_t unset = 0;
  if (pool.threads == unset)
    atomic_compare_exchange_strong(&pool.threads, &unset, cpu_host_threads());
  return pool.threads;
}

CpuExtensionPoolCounts cpu_pool_counts(void) {
  CpuExtensionPoolCounts counts = {0};
  for (const Worker *worker = pool.workers; worker < pool.workers + MAX_THREADS; worker++) {
    counts.calls_answered += worker->calls_answered;
    counts.shares_tried += worker->shares_tried;
  }
  return counts;
}

/* The child of a fork has no workers, and no job that another thread was running. */
static void forget_workers(void) {
  cpu_placement_forget();
  pool.rivals = 0;
  deputy.job = NULL;
  memset(pool.hired, 0, sizeof pool.hired);
  memset(pool.workers, 0, sizeof pool.workers);
  for (Job *job = pool.jobs; job < pool.jobs + MAX_JOBS; job++)
    if (job->is_taken) memset(job, 0, sizeof *job);
}

__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, forget_workers);
}
