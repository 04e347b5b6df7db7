/* A process that exits while its other threads compile, or load drivers. */
#include "support/plugin.h"
#include "tests/scratch.h"
#include "tests/trust/trust.h"

#include <signal.h>
#include <stdatomic.h>

enum { THREADS = 3, CODE = 42 };

static pthread_t threads[THREADS];
static atomic_int started, finished;
static atomic_bool should_stop;

static void *keep_compiling(void *unused) {
  while (!should_stop) {
    if (!compile_new_kernel(started++)) _exit(1);
    finished++;
  }
  return unused;
}

/* It is registered first, so it runs after any destructor of LLVM's. */
static void let_the_threads_go_on(void) {
  for (int goal = started + THREADS; finished < goal;)
    usleep(1000);
  should_stop = true;
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  if (!compile_new_kernel(started)) _exit(2);
}

TEST(compiles_go_on_while_the_process_exits) {
  pid_t child = fork();
  if (child == 0) {
    /* The official loader does not outlast its destructors. */
    unsetenv("ZE_ENABLE_ALT_DRIVERS");
    lt_setting_set("LT_DEVICE", "cpu");
    atexit(let_the_threads_go_on);
    lt_setting_set("LT_CACHE_DIR", "off");
    for (int i = 0; i < THREADS; i++)
      pthread_create(&threads[i], NULL, keep_compiling, NULL);
    while (!finished)
      usleep(1000);
    exit(CODE);
  }
  ck_assert_int_eq(exit_code_of(child), CODE);
}

#if !IS_SANITIZED /* a leak checker would stop the threads, and count what they are in the middle  \
                     of */
/* Once the exit has begun, the search for a vendor's driver is refused. */
static void *keep_compiling_to_the_end(void *unused) {
  while (compile_new_kernel(started++)) {
  }
  return unused;
}

TEST(exits_at_random_moments_of_three_threads_compiles_end_cleanly) {
  enum { LONGEST_MICROSECONDS = 150000 };
  unsigned seed = 1;
  for (int i = 0; i < (is_exhaustive() ? 1000 : 5); i++) {
    useconds_t delay = (useconds_t)rand_r(&seed) % LONGEST_MICROSECONDS;
    pid_t child = fork();
    if (child == 0) {
      unsetenv("ZE_ENABLE_ALT_DRIVERS");
      lt_setting_set("LT_CACHE_DIR", "off");
      if (!is_exhaustive() || i % 2) lt_setting_set("LT_DEVICE", "cpu");
      for (int k = 0; k < THREADS; k++)
        pthread_create(&threads[k], NULL, keep_compiling_to_the_end, NULL);
      usleep(delay);
      exit(CODE);
    }
    ck_assert_msg(exit_code_of(child) == CODE, "exit %d, after %u us", i, delay);
  }
}
#endif

static void *look_for_a_gpu(void *unused) {
  lt_device_get("gpu");
  _exit(3);
  return unused;
}

static void wait_for_the_end(void) {
  pthread_join(threads[0], NULL);
}

TEST(an_exit_waits_for_a_driver_that_is_being_loaded) {
  pid_t child = fork();
  if (child == 0) {
    setenv("ZE_ENABLE_ALT_DRIVERS", SLOW_DRIVER, 1);
    sigset_t loading;
    sigemptyset(&loading);
    sigaddset(&loading, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &loading, NULL);
    atexit(wait_for_the_end);
    pthread_create(&threads[0], NULL, look_for_a_gpu, NULL);
    sigwait(&loading, &(int){0});
    exit(CODE);
  }
  ck_assert_int_eq(exit_code_of(child), 0);
}

#if !IS_SANITIZED /* a sanitizer has shut down by then */
static ssize_t open_second_plugin(void *cookie, const char *bytes, size_t count) {
  (void)cookie, (void)bytes, (void)count;
  _exit(plugin_open("libze_lazytensor_llvm.so", "lt_driver_compile") ? CODE : 1);
}

/* Streams are flushed last of all, when every library has been finalised. */
TEST(a_first_compile_may_reach_its_second_plugin_at_the_very_end_of_an_exit) {
  pid_t child = fork();
  if (child == 0) {
    if (!plugin_open("liblazytensor_llvm.so", "lazytensor_write_spirv")) _exit(2);
    fputc(0, fopencookie(NULL, "w", (cookie_io_functions_t){.write = open_second_plugin}));
    exit(3);
  }
  ck_assert_int_eq(exit_code_of(child), CODE);
}
#endif
