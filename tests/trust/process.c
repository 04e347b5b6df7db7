/* Being a guest in a process: fork, unloading, exit, and the host's settings. */
#include "support/plugin.h"
#include "tests/scratch.h"
#include "tests/trust/trust.h"

#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>

static atomic_bool should_stop;

static void *keep_busy(void *x) {
  while (!should_stop) {
    REQUIRE(lt_scope_begin() == LT_OK);
    REQUIRE(value_of(lt_negative(x)) == -3);
    for (int i = 0; i < 100; i++)
      lt_release(lt_negative(x));
    REQUIRE(lt_scope_end() == LT_OK);
  }
  return NULL;
}

FORKING_TEST(a_child_computes_what_was_pending_while_other_threads_were_busy) {
  ASSERT_OK(lt_scope_begin());
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  lt_tensor *x = FLOATS(3), *pending = lt_negative(x);
  pthread_t busy;
  ck_assert_int_eq(pthread_create(&busy, NULL, keep_busy, x), 0);
  for (int i = 0; i < 30; i++) {
    pid_t child = fork();
    if (child == 0) _exit(lt_sync() == LT_OK && value_of(pending) == -3 ? 0 : 1);
    ck_assert_int_eq(exit_code_of(child), 0);
  }
  should_stop = true;
  pthread_join(busy, NULL);
  ASSERT_FLOATS(pending, -3);
  ASSERT_OK(lt_scope_end());
}

FORKING_TEST(a_child_gets_an_error_from_a_gpu_tensor_and_the_parent_does_not) {
  ASSERT_OK(lt_scope_begin());
  ASSERT_OK(lt_setting_set("LT_DEVICE", "strict"));
  lt_tensor *x = lt_negative(FLOATS(3));
  pid_t child = fork();
  if (child == 0)
    _exit(lt_to_host(x, &(float){0}, sizeof(float)) != LT_OK && strstr(lt_last_error(), "fork")
              ? 0
              : 1);
  ck_assert_int_eq(exit_code_of(child), 0);
  ASSERT_FLOATS(x, -3);
  ASSERT_OK(lt_scope_end());
}

#define FROM(library, function) ((__typeof__(&(function)))dlsym(library, #function))

/* The thread exits after the library is closed. */
static void *open_use_and_close(void *unused) {
  char path[PATH_MAX];
  REQUIRE(plugin_path("liblazytensor.so", path) == LT_OK);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  ck_assert_msg(library, "%s", dlerror());
  float value = 9;
  FROM(library, lt_scope_begin)();
  lt_tensor *x = FROM(library, lt_from_host)(&value, LT_FLOAT32, NULL, 0, NULL);
  FROM(library, lt_to_host)(FROM(library, lt_sqrt)(x), &value, sizeof value);
  ck_assert_float_eq(value, 3);
  ck_assert_int_eq(dlclose(library), 0);
  return unused;
}

TEST(the_library_can_be_closed_and_opened_again) {
  for (int i = 0; i < 3; i++)
    run_threads(1, open_use_and_close);
}

TEST(a_long_wait_can_be_left_and_the_process_exits_with_its_work_in_flight) {
  enum { CODE = 42 };
  pid_t child = fork();
  if (child == 0) {
    bool is_done = true;
    lt_setting_set("LT_DEVICE", "cpu");
    lt_scope_begin();
    exit(lt_wait_for(endless_work(), 1000000, &is_done) == LT_OK && !is_done ? CODE : 1);
  }
  ck_assert_int_eq(exit_code_of(child), CODE);
}

typedef struct HostState {
  void (*handlers[NSIG])(int);
  bool is_blocked[NSIG];
  int rounding;
  char locale[256];
  uint64_t environment;
} HostState;

static void read_host_state(HostState *state) {
  memset(state, 0, sizeof *state);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    state->handlers[signal] = action.sa_handler;
    state->is_blocked[signal] = sigismember(&blocked, signal) == 1;
  }
  state->rounding = fegetround();
  snprintf(state->locale, sizeof state->locale, "%s", setlocale(LC_ALL, NULL));
  for (char **variable = environ; *variable; variable++)
    for (const char *letter = *variable; *letter; letter++)
      state->environment = state->environment * 31 + (unsigned char)*letter;
}

SCOPED_TEST(compiling_and_running_leave_the_host_as_it_was_and_ignore_its_rounding) {
  HostState before, after;
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  ck_assert_ptr_nonnull(setlocale(LC_ALL, "C.UTF-8"));
  fesetround(FE_UPWARD);
  read_host_state(&before);
  lt_tensor *sums = lt_add(lt_ones(SHAPE(1 << 20), LT_FLOAT32, NULL), FLOATS(0x1p-30F));
  ASSERT_FLOATS(lt_slice(sums, 0, 0, 1 << 20, 1 << 19), 1, 1);
  read_host_state(&after);
  ck_assert_mem_eq(&before, &after, sizeof before);
}
