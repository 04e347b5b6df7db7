/* The CPU device inside a host process: its threads, forks, signals, stacks and float mode. */
#include "tests/driver/rig.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>
#include <xmmintrin.h>

static uint32_t set_threads(uint32_t count) {
  return ((CpuExtensionSetThreads)rig_extension(CPU_EXTENSION_SET_THREADS))(count);
}

/* How many of the driver's threads have a line in their status that begins so. */
static int count_workers(const char *status_line) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char path[300], status[4096] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
    FILE *file = fopen(path, "r");
    if (!file) continue;
    if (fread(status, 1, sizeof status - 1, file))
      count += strstr(status, "Name:\tlazytensor") && strstr(status, status_line);
    fclose(file);
  }
  closedir(tasks);
  return count;
}

static void check_counts(const int32_t *counts, int length, int expected) {
  int right = 0;
  for (int i = 0; i < length; i++)
    right += counts[i] == expected;
  ck_assert_int_eq(right, length);
}

/* Each group waits until `goal` have arrived, so it ends only if that many run at once. */
static const char meeting_ir[] = "define spir_kernel void @k(i32^ %arrived, i32 %goal) { start:"
                                 "  %n = atomicrmw add i32^ %arrived, i32 1 seq_cst br label %wait "
                                 "wait: %now = atomicrmw add i32^ %arrived, i32 0 seq_cst"
                                 "  %all = icmp sge i32 %now, %goal"
                                 "  br i1 %all, label %done, label %wait done: ret void }";

static void meet(ze_kernel_handle_t kernel, int32_t threads) {
  int32_t arrived = 0;
  SET_ARGUMENT(kernel, 1, threads);
  OK(RUN(kernel, threads, &arrived));
  ck_assert_int_eq(arrived, threads);
}

TEST(workers_start_only_for_several_groups_and_sleep_when_idle) {
  rig_open("cpu", false);
  ze_kernel_handle_t kernel = rig_kernel(meeting_ir);
  ck_assert_uint_eq(set_threads(4), 4);
  meet(kernel, 1);
  ck_assert_int_eq(count_workers(""), 0);
  meet(kernel, 4);
  ck_assert_int_eq(count_workers(""), 3);
  while (count_workers("State:\tS") < 3)
    usleep(1000);
  meet(kernel, 4);
}

static CpuExtensionPoolCounts pool_counts(void) {
  return ((CpuExtensionGetPoolCounts)rig_extension(CPU_EXTENSION_POOL_COUNTS))();
}

static CpuExtensionPoolCounts counts_once_asleep(int workers) {
  while (count_workers("State:\tS") < workers)
    usleep(1000);
  return pool_counts();
}

TEST(a_launch_wakes_only_the_workers_that_it_can_use_and_each_tries_few_shares) {
  enum { THREADS = 64, DOUBLINGS = 6 };
  rig_open("cpu", false);
  ze_kernel_handle_t kernel = rig_kernel(meeting_ir);
  set_threads(THREADS);
  meet(kernel, THREADS);
  CpuExtensionPoolCounts wide = counts_once_asleep(THREADS - 1);
  ck_assert_uint_eq(wide.calls_answered, THREADS - 1);
  ck_assert_uint_le(wide.shares_tried, (THREADS - 1) * DOUBLINGS + THREADS);
  meet(kernel, 3);
  ck_assert_uint_eq(counts_once_asleep(THREADS - 1).calls_answered - wide.calls_answered, 2);
}

/* Each group counts itself while it runs, and waits for the gate. */
static const char gated_ir[] =
    "define spir_kernel void @k(i32^ %running, i32^ %gate) { start:"
    "  %n = atomicrmw add i32^ %running, i32 1 seq_cst br label %wait "
    "wait: %open = atomicrmw add i32^ %gate, i32 0 seq_cst %is_open = icmp ne i32 %open, 0"
    "  br i1 %is_open, label %done, label %wait "
    "done: %m = atomicrmw sub i32^ %running, i32 1 seq_cst ret void }";

typedef struct Caller {
  ze_command_list_handle_t list;
  ze_kernel_handle_t kernel;
  uint32_t groups;
  _Atomic int32_t running, gate;
  pthread_t thread;
} Caller;

static void *launch_gated(void *argument) {
  Caller *caller = argument;
  ze.CommandList.pfnAppendLaunchKernel(caller->list, caller->kernel,
                                       &(ze_group_count_t){caller->groups, 1, 1}, NULL, 0, NULL);
  return NULL;
}

/* Returns once `threads` run its groups. */
static void start_caller(Caller *caller, uint32_t groups, int32_t threads) {
  *caller = (Caller){rig_immediate_list(), rig_kernel(gated_ir), groups};
  void *running = &caller->running, *gate = &caller->gate;
  SET_ARGUMENT(caller->kernel, 0, running);
  SET_ARGUMENT(caller->kernel, 1, gate);
  ck_assert_int_eq(pthread_create(&caller->thread, NULL, launch_gated, caller), 0);
  while (caller->running < threads)
    usleep(1000);
}

static void finish_caller(Caller *caller) {
  caller->gate = 1;
  pthread_join(caller->thread, NULL);
}

TEST(callers_at_the_same_time_get_even_parts_of_the_pool) {
  enum { THREADS = 9 };
  rig_open("cpu", false);
  set_threads(THREADS);
  Caller callers[3];
  start_caller(&callers[0], 2, 2);
  start_caller(&callers[1], THREADS, 1 + (THREADS - 1) / 2);
  start_caller(&callers[2], THREADS, 1 + (THREADS - 1) / 3);
  ck_assert_uint_eq(pool_counts().calls_answered, 1 + 4 + 2);
  ck_assert_int_eq(count_workers(""), 1 + 4 + 2);
  for (size_t i = 0; i < COUNT_OF(callers); i++)
    finish_caller(&callers[i]);
  start_caller(&callers[0], THREADS, THREADS);
  finish_caller(&callers[0]);
}

static ze_command_list_handle_t low_priority_list(void) {
  return rig_immediate_list_of(ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW);
}

/* The groups meet only if the thread that waits takes the place of the worker that leads. */
TEST(a_worker_runs_a_list_of_low_priority_and_a_waiter_assists_it) {
  enum { THREADS = 3 };
  rig_open("cpu", false);
  set_threads(THREADS);
  ze_kernel_handle_t kernel = rig_kernel(meeting_ir);
  meet(kernel, THREADS);
  _Atomic int32_t arrived = 0;
  void *address = &arrived;
  SET_ARGUMENT(kernel, 0, address);
  ze_event_handle_t done = rig_event();
  OK(ze.CommandList.pfnAppendLaunchKernel(low_priority_list(), kernel,
                                          &(ze_group_count_t){THREADS, 1, 1}, done, 0, NULL));
  while (arrived < THREADS - 1)
    usleep(1000);
  ck_assert_int_eq(ze.Event.pfnHostSynchronize(done, 1000000), ZE_RESULT_NOT_READY);
  ck_assert_int_eq(arrived, THREADS - 1);
  OK(ze.Event.pfnHostSynchronize(done, UINT64_MAX));
  ck_assert_int_eq(count_workers(""), THREADS - 1);
  counts_once_asleep(THREADS - 1);
  meet(kernel, THREADS);
}

TEST_EACH(a_list_of_low_priority_keeps_its_order_with_any_number_of_workers, 3) {
  enum { GROUPS = 50, ROUNDS = 200 };
  rig_open("cpu", false);
  set_threads(1 + _i);
  meet(rig_kernel(meeting_ir), 1 + _i);
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  ze_command_list_handle_t list = low_priority_list();
  int32_t *counts = rig_shared(4 * GROUPS);
  memset(counts, 0, 4 * GROUPS);
  SET_ARGUMENT(kernel, 0, counts);
  ze_event_handle_t gate = rig_event(), done = rig_event();
  for (int round = 0; round < ROUNDS; round++) {
    rig_launch(list, kernel, GROUPS);
    OK(ze.CommandList.pfnAppendBarrier(list, NULL, round == ROUNDS / 2, &gate));
  }
  OK(ze.CommandList.pfnAppendSignalEvent(list, done));
  ck_assert_int_eq(ze.Event.pfnHostSynchronize(done, 20000000), ZE_RESULT_NOT_READY);
  OK(ze.Event.pfnHostSignal(gate));
  OK(ze.Event.pfnHostSynchronize(done, UINT64_MAX));
  check_counts(counts, GROUPS, ROUNDS);
}

TEST(workers_take_no_signals) {
  rig_open("cpu", false);
  set_threads(3);
  meet(rig_kernel(meeting_ir), 3);
  sigset_t user;
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user, NULL);
  kill(getpid(), SIGUSR1); /* it would end the process if any thread took it */
  ck_assert_int_eq(sigwaitinfo(&user, NULL), SIGUSR1);
}

TEST(the_default_thread_count_follows_the_affinity_mask) {
  rig_open("cpu", false);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
  ck_assert_uint_eq(set_threads(0), 1);
  ck_assert_uint_eq(set_threads(UINT32_MAX), CPU_EXTENSION_MAX_THREADS);
}

TEST(groups_run_once_while_the_thread_count_changes) {
  enum { GROUPS = 1000, LAUNCHES = 300 };
  rig_open("cpu", false);
  ze_kernel_handle_t kernel = rig_kernel(rig_increment_ir);
  int32_t counts[GROUPS] = {0};
  for (int i = 0; i < LAUNCHES; i++) {
    set_threads(1 + i % 7);
    OK(RUN(kernel, GROUPS, counts));
  }
  check_counts(counts, GROUPS, LAUNCHES);
}

/* A runner still reads the stream after its last signal. ThreadSanitizer sees any write to it. */
TEST(a_list_can_be_reset_as_soon_as_its_last_command_has_signalled) {
  rig_open("cpu", false);
  ze_event_handle_t gate = rig_event(), done = rig_event();
  OK(ze.CommandList.pfnAppendBarrier(rig.list, done, 1, &gate));
  OK(ze.Event.pfnHostSignal(gate));
  do
    usleep(20000); /* a query that comes too early takes the runner's lock */
  while (ze.Event.pfnQueryStatus(done) == ZE_RESULT_NOT_READY);
  OK(ze.CommandList.pfnReset(rig.list));
  int32_t counts[3] = {0};
  OK(RUN(rig_kernel(rig_increment_ir), 3, counts));
  check_counts(counts, 3, 1);
}

enum { HOST_GROUPS = 37, HOST_LAUNCHES = 2000 };

typedef struct Host {
  ze_command_list_handle_t list;
  ze_kernel_handle_t kernel;
  ze_event_handle_t done;
  int32_t counts[HOST_GROUPS];
} Host;

static void *launch_repeatedly(void *argument) {
  Host *host = argument;
  for (int i = 0; i < HOST_LAUNCHES; i++)
    ze.CommandList.pfnAppendLaunchKernel(host->list, host->kernel,
                                         &(ze_group_count_t){HOST_GROUPS, 1, 1}, NULL, 0, NULL);
  ze.CommandList.pfnAppendBarrier(host->list, host->done, 0, NULL);
  ze.Event.pfnHostSynchronize(host->done, UINT64_MAX);
  return NULL;
}

TEST(several_host_threads_launch_at_once) {
  rig_open("cpu", false);
  set_threads(3);
  Host hosts[4];
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) {
    hosts[i] = (Host){rig_immediate_list(), rig_kernel(rig_increment_ir), rig_event()};
    int32_t *counts = hosts[i].counts;
    SET_ARGUMENT(hosts[i].kernel, 0, counts);
  }
  for (int i = 0; i < 4; i++)
    ck_assert_int_eq(pthread_create(&threads[i], NULL, launch_repeatedly, &hosts[i]), 0);
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
    check_counts(hosts[i].counts, HOST_GROUPS, HOST_LAUNCHES);
  }
}

FORKING_TEST(the_child_of_a_fork_has_workers_of_its_own) {
  rig_open("cpu", false);
  ze_kernel_handle_t kernel = rig_kernel(meeting_ir);
  set_threads(2);
  meet(kernel, 2);
  pid_t child = check_fork();
  if (child == 0) meet(rig_kernel(meeting_ir), 2);
  meet(kernel, 2);
  check_waitpid_and_exit(child);
}

static void *fill_a_large_array(void *unused) {
  ze_kernel_handle_t kernel = rig_kernel(
      "define spir_kernel void @k(i64^ %out) { start:"
      "  %array = alloca [500000 x i64] %g = call i64 @group(i32 0) br label %fill "
      "fill: %i = phi i64 [0, %start], [%next, %fill]"
      "  %slot = getelementptr [500000 x i64], [500000 x i64]* %array, i64 0, i64 %i"
      "  store volatile i64 %g, i64* %slot %next = add i64 %i, 1 %more = icmp ult i64 %next, 500000"
      "  br i1 %more, label %fill, label %done "
      "done: %first = getelementptr [500000 x i64], [500000 x i64]* %array, i64 0, i64 0"
      "  %v = load volatile i64, i64* %first %address = ptrtoint i64* %first to i64"
      "  %excess = and i64 %address, 63 %r = add i64 %v, %excess"
      "  %p = getelementptr i64, i64^ %out, i64 %g store i64 %r, i64^ %p ret void }");
  int64_t out[16];
  OK(RUN(kernel, COUNT_OF(out), out));
  for (size_t i = 0; i < COUNT_OF(out); i++)
    ck_assert_int_eq(out[i], i);
  return unused;
}

TEST(large_private_arrays_are_aligned_and_off_a_small_stack) {
  rig_open("cpu", false);
  set_threads(2);
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  ck_assert_int_eq(pthread_create(&thread, &small, fill_a_large_array, NULL), 0);
  pthread_join(thread, NULL);
}

CONFORMANCE_TEST(kernels_ignore_the_hosts_float_mode_and_leave_it_alone) {
  enum { GROUPS = 64, FLUSH_SUBNORMALS = 0x8040 };
  ze_kernel_handle_t kernel =
      rig_kernel("define spir_kernel void @k(float^ %xs) {"
                 "  %i = call i64 @group(i32 0) %p = getelementptr float, float^ %xs, i64 %i"
                 "  %x = load float, float^ %p %y = fmul float %x, 0.5"
                 "  store float %y, float^ %p ret void }");
  int32_t *bits = rig_shared(4 * GROUPS);
  for (int i = 0; i < GROUPS; i++)
    bits[i] = 7; /* half of this subnormal is a tie, which goes to 4 */
  unsigned original = _mm_getcsr();
  unsigned odd = (_MM_MASK_MASK & ~_MM_MASK_UNDERFLOW) | FLUSH_SUBNORMALS | _MM_ROUND_TOWARD_ZERO;
  _mm_setcsr(odd);
  ze_result_t result = RUN(kernel, GROUPS, bits);
  unsigned after = _mm_getcsr();
  _mm_setcsr(original);
  OK(result);
  ck_assert_uint_eq(after, odd);
  check_counts(bits, GROUPS, 4);
}

/* The later groups wait for the host, which could not get there if it were running them. */
TEST(a_long_launch_leaves_the_host_free) {
  rig_open("cpu", false);
  set_threads(1);
  ze_kernel_handle_t kernel = rig_kernel(
      "define spir_kernel void @k(i32^ %gate, i32^ %count) { start:"
      "  %g = call i64 @group(i32 0) %first = icmp eq i64 %g, 0"
      "  %n = atomicrmw add i32^ %count, i32 1 seq_cst br label %wait "
      "wait: %i = phi i32 [0, %start], [%next, %wait] %next = add i32 %i, 1"
      "  %open = atomicrmw add i32^ %gate, i32 0 seq_cst %is_open = icmp ne i32 %open, 0"
      "  %tired = icmp eq i32 %i, 1000000 %gives_up = and i1 %first, %tired"
      "  %stop = or i1 %is_open, %gives_up br i1 %stop, label %done, label %wait done: ret void }");
  _Atomic int32_t *gate = rig_shared(4);
  int32_t *count = rig_shared(4);
  ze_event_handle_t done = rig_event();
  SET_ARGUMENT(kernel, 0, gate);
  SET_ARGUMENT(kernel, 1, count);
  OK(ze.CommandList.pfnAppendLaunchKernel(rig.list, kernel, &(ze_group_count_t){100000, 1, 1}, done,
                                          0, NULL));
  ck_assert_int_eq(ze.Event.pfnHostSynchronize(done, 1000000), ZE_RESULT_NOT_READY);
  *gate = 1;
  OK(rig_finish());
  OK(ze.Event.pfnQueryStatus(done));
  ck_assert_int_eq(*count, 100000);
}
