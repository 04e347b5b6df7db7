/* Many threads at once. ThreadSanitizer runs these too. */
#include "tests/trust/trust.h"

#include <malloc.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 300 };

static lt_tensor *shared;
static lt_program *program;
static pthread_barrier_t barrier;

static void *train(void *unused) {
  lt_tensor *x = FLOATS(0);
  for (int round = 0; round < ROUNDS; round++) {
    REQUIRE(lt_scope_begin() == LT_OK);
    lt_tensor *step = lt_take(shared, INTEGERS(1), 0);
    if (round % 2) REQUIRE(lt_program_run(program, &shared, 1, &step, 1) == LT_OK);
    REQUIRE(lt_add_inplace(x, step) == LT_OK && lt_scope_end() == LT_OK && lt_sync() == LT_OK);
  }
  REQUIRE(value_of(x) == ROUNDS / 2.0F * (2 + 3) && lt_wait() == LT_OK);
  lt_release(x);
  return unused;
}

SCOPED_TEST(threads_record_sync_and_replay_on_a_shared_input) {
  lt_tensor *stand_in;
  shared = lt_negative(FLOATS(-1, -2));
  ASSERT_OK(lt_capture_begin(&shared, 1, &stand_in));
  lt_tensor *sum = sum_of(stand_in);
  program = lt_capture_end(&sum, 1);
  run_threads(THREADS, train);
  lt_program_release(program);
}

/* Its views fold through a pending copy, while another thread computes that and frees its input. */
static void *read_pending(void *number) {
  int own = *(int *)number;
  for (int round = 0; round < ROUNDS; round++) {
    REQUIRE(lt_scope_begin() == LT_OK);
    if (own == 0) {
      REQUIRE(lt_scope_begin() == LT_OK);
      shared = end_scope_with(lt_copy(lt_flip(FLOATS(3, 2, 1, (float)round), NULL, 0)));
    }
    pthread_barrier_wait(&barrier);
    lt_tensor *element = slice(shared, own, own + 1);
    REQUIRE(value_of(own % 2 ? lt_abs(element) : element) == (float)(own ? own : round));
    pthread_barrier_wait(&barrier);
    REQUIRE(lt_scope_end() == LT_OK);
  }
  return NULL;
}

TEST(threads_read_one_pending_tensor) {
  pthread_barrier_init(&barrier, NULL, THREADS);
  run_threads(THREADS, read_pending);
  ck_assert_int_eq(live_bytes(), 0);
}

static _Atomic(lt_tensor *) mailbox;

/* What it hands on is still in its list for the next sync. */
static void *trade(void *unused) {
  for (int round = 0; round < ROUNDS; round++) {
    lt_tensor *theirs = atomic_exchange(&mailbox, lt_negative(shared));
    if (theirs && round % 3)
      REQUIRE(lt_add_inplace(theirs, shared) == LT_OK && value_of(theirs) == 0);
    if (round % 5 == 0) REQUIRE(lt_sync() == LT_OK);
    lt_release(theirs);
  }
  return unused;
}

TEST(threads_write_to_and_release_each_others_tensors) {
  shared = FLOATS(5);
  run_threads(THREADS, trade);
  ASSERT_FLOATS(mailbox, -5);
  lt_release(mailbox);
  lt_release(shared);
  ck_assert_int_eq(live_bytes(), 0);
}

static void *need_one_kernel(void *number) {
  REQUIRE(lt_scope_begin() == LT_OK);
  lt_tensor *y = lt_sqrt(slice(shared, 1, 1001 + *(int *)number / 2));
  pthread_barrier_wait(&barrier);
  REQUIRE(value_of(slice(y, 0, 1)) == 2);
  return NULL;
}

TEST(threads_that_need_one_plan_or_kernel_make_it_once) {
  static const float values[2000] = {1, 4};
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  shared = lt_from_host(values, LT_FLOAT32, SHAPE(2000), NULL);
  pthread_barrier_init(&barrier, NULL, THREADS);
  run_threads(THREADS, need_one_kernel);
  ck_assert_int_eq(lt_counter_value("NewPlans"), THREADS / 2);
  ck_assert_int_eq(lt_counter_value("KernelCompiles"), 1);
  lt_release(shared);
}

static void *leave_everything_open(void *unused) {
  REQUIRE(lt_scope_begin() == LT_OK && lt_label_push("label") == LT_OK);
  lt_tensor *x = lt_take(FLOATS(1, 2), INTEGERS(0), 0), *stand_in;
  REQUIRE(lt_sync() == LT_OK && lt_negative(x) && lt_capture_begin(&x, 1, &stand_in) == LT_OK);
  return unused;
}

TEST(a_thread_that_exits_leaves_nothing_behind) {
  enum { EXITS = 500, BYTES_OF_NOISE_EACH = 16 };
  size_t before = 0;
  for (int i = -10; i < EXITS; i++) {
    if (i == 0) before = mallinfo2().uordblks;
    run_threads(1, leave_everything_open);
  }
  ck_assert_uint_le(mallinfo2().uordblks, before + (size_t)EXITS * BYTES_OF_NOISE_EACH);
  ck_assert_int_eq(live_bytes(), 0);
}

static void *sync_only(void *unused) {
  REQUIRE(lt_sync() == LT_OK);
  return unused;
}

SCOPED_TEST(a_sync_leaves_the_tensors_of_other_threads_alone) {
  lt_tensor *x = lt_negative(FLOATS(1));
  run_threads(1, sync_only);
  ck_assert(lt_tensor_is_pending(x));
}
