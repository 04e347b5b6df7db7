/* Measures what this machine can do with no library in the way.
 *
 *   bench_machine fma THREADS                     float32 GFLOP/s
 *   bench_machine stream THREADS READ WRITTEN     GB/s, in passes over that many bytes
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
typedef float Vector __attribute__((vector_size(64)));
#elif defined(__AVX__)
typedef float Vector __attribute__((vector_size(32)));
#else
typedef float Vector __attribute__((vector_size(16)));
#endif

enum {
  CHAINS = 12, /* two FMA units with a latency of four or five cycles need ten in flight */
  FMA_STEPS = 500000,
  BLOCK = 8,        /* vectors moved at a time, with an accumulator each */
  READ_STREAMS = 4, /* prefetchers reach the full bandwidth only on several streams */
  STREAM_PASSES = 15,
  FMA_PASSES = 500, /* to outlast a neighbour's burst, which can halve the rate */
  MAX_THREADS = 1024,
};

typedef struct Share {
  size_t read_blocks, written_blocks; /* both 0 for arithmetic */
  size_t number;
  pthread_barrier_t *start;
  double rate; /* operations or bytes a second; 0 after a failure */
} Share;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Keeps the compiler from dropping the work that made these values. */
static void keep(const Vector *values) {
  __asm__ volatile("" : : "r"(values) : "memory");
}

static double multiply_and_add(void) {
  static volatile float factor = 0.999f;
  Vector scale = (Vector){0} + factor, chains[CHAINS];
  for (int i = 0; i < CHAINS; i++)
    chains[i] = scale + (float)i;
  for (int step = 0; step < FMA_STEPS; step++) {
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++)
      chains[i] = chains[i] * scale + scale;
  }
  keep(chains);
  return 2.0 * FMA_STEPS * CHAINS * sizeof(Vector) / sizeof(float);
}

/* Reads and writes in step with each other, as a fused kernel does. */
static double stream(const Share *share, Vector *memory) {
  size_t steps = share->read_blocks / READ_STREAMS, owed = 0;
  Vector sums[BLOCK] = {0}, *output = memory + share->read_blocks * BLOCK;
  for (size_t step = 0; step < steps; step++) {
    for (size_t part = 0; part < READ_STREAMS; part++) {
#pragma GCC unroll 8
      for (int i = 0; i < BLOCK; i++)
        sums[i] += memory[(part * steps + step) * BLOCK + i];
    }
    for (owed += share->written_blocks; owed >= steps; owed -= steps) {
#pragma GCC unroll 8
      for (int i = 0; i < BLOCK; i++)
        *output++ = sums[i];
    }
  }
  Vector total = sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
  keep(&total);
  return (double)((steps * READ_STREAMS + share->written_blocks) * sizeof sums);
}

static int compare_rates(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Moves this thread to one of the CPUs that it may use, since the kernel is slow to spread them. */
static void pin_thread(size_t number) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus)) return;
  for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &cpus) && seen++ != number) CPU_CLR(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

static void *measure_share(void *argument) {
  Share *share = argument;
  pin_thread(share->number);
  size_t bytes = (share->read_blocks + share->written_blocks + 1) * BLOCK * sizeof(Vector);
  Vector *memory = aligned_alloc(sizeof(Vector), bytes);
  if (memory) memset(memory, 0x3c, bytes); /* about 0.01 as a float; zeros might not be mapped */
  pthread_barrier_wait(share->start);
  if (!memory) return NULL;

  double rates[FMA_PASSES];
  size_t passes = share->read_blocks ? STREAM_PASSES : FMA_PASSES;
  for (size_t pass = 0; pass < passes; pass++) {
    double began = now(), work = 0, seconds;
    do
      work += share->read_blocks ? stream(share, memory) : multiply_and_add();
    while ((seconds = now() - began) < 0.003);
    rates[pass] = work / seconds;
  }
  qsort(rates, passes, sizeof *rates, compare_rates);
  share->rate = rates[share->read_blocks ? passes * 2 / 3 : passes * 9 / 10];
  free(memory);
  return NULL;
}

static size_t blocks_each(const char *bytes, size_t threads) {
  return strtoull(bytes, NULL, 10) / threads / (BLOCK * sizeof(Vector));
}

int main(int count, char **arguments) {
  int streams = count == 5 && !strcmp(arguments[1], "stream");
  int multiplies = count == 3 && !strcmp(arguments[1], "fma");
  size_t threads = streams || multiplies ? strtoull(arguments[2], NULL, 10) : 0;
  if (threads < 1 || threads > MAX_THREADS) {
    (void)fputs("usage: bench_machine fma THREADS | stream THREADS READ WRITTEN\n", stderr);
    return 2;
  }

  static Share shares[MAX_THREADS];
  static pthread_t handles[MAX_THREADS];
  static pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, (unsigned)threads);
  for (size_t i = 0; i < threads; i++) {
    shares[i].number = i;
    shares[i].start = &start;
    if (streams) {
      shares[i].read_blocks = blocks_each(arguments[3], threads) + READ_STREAMS;
      shares[i].written_blocks = blocks_each(arguments[4], threads);
    }
    if (pthread_create(&handles[i], NULL, measure_share, &shares[i])) return 1;
  }
  double total = 0;
  for (size_t i = 0; i < threads; i++) {
    pthread_join(handles[i], NULL);
    if (shares[i].rate == 0) return 1;
    total += shares[i].rate;
  }
  printf("%.1f\n", total * 1e-9);
  return 0;
}
