/* Threads get on beside each other's long work. A test that waited for it would time out. */
#include "tests/trust/trust.h"

#include "runtime/device_state.h"
#include "support/integers.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MILLISECOND = 1000000 };

/* A call of the driver that stops in one thread, as a long kernel or compile would. */
static struct {
  ze_pfnCommandListAppendLaunchKernel_t launch;
  ze_pfnModuleCreate_t compile;
  atomic_bool stops_a_launch, stops_a_compile;
  sem_t has_stopped, may_go_on, has_ended;
  pthread_t stopped;
  pthread_key_t at_end;
} stall;

static void post(void *semaphore) {
  sem_post(semaphore);
}

static void stop_if(atomic_bool *is_armed) {
  if (!atomic_exchange(is_armed, false)) return;
  stall.stopped = pthread_self();
  pthread_setspecific(stall.at_end, &stall.has_ended);
  sem_post(&stall.has_stopped);
  sem_wait(&stall.may_go_on);
}

static ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                          const ze_group_count_t *groups, ze_event_handle_t signal, uint32_t count,
                          ze_event_handle_t *events) {
  stop_if(&stall.stops_a_launch);
  return stall.launch(list, kernel, groups, signal, count, events);
}

static ze_result_t compile(ze_context_handle_t context, ze_device_handle_t device,
                           const ze_module_desc_t *description, ze_module_handle_t *module,
                           ze_module_build_log_handle_t *log) {
  stop_if(&stall.stops_a_compile);
  return stall.compile(context, device, description, module, log);
}

static void arm(atomic_bool *which) {
  LevelZero *api = (LevelZero *)lt_device_get(NULL)->driver->api;
  stall.launch = api->CommandListAppendLaunchKernel;
  stall.compile = api->ModuleCreate;
  api->CommandListAppendLaunchKernel = launch;
  api->ModuleCreate = compile;
  sem_init(&stall.has_stopped, 0, 0);
  sem_init(&stall.may_go_on, 0, 0);
  sem_init(&stall.has_ended, 0, 0);
  pthread_key_create(&stall.at_end, post);
  *which = true;
}

static void *read_seven(void *tensor) {
  REQUIRE(value_of(tensor) == 7);
  return NULL;
}

static bool is_done_soon(lt_tensor *tensor) {
  bool is_done;
  ASSERT_OK(lt_wait_for(tensor, MILLISECOND, &is_done));
  return is_done;
}

TEST_EACH(a_request_passes_a_run_or_a_compile_of_another_thread_with_which_it_shares_nodes, 2) {
  ASSERT_OK(lt_scope_begin());
  lt_tensor *weight = FLOATS(-4), *pending = lt_negative(weight);
  lt_tensor *slow = lt_add(lt_sqrt(pending), FLOATS(5));
  arm(_i ? &stall.stops_a_compile : &stall.stops_a_launch);
  pthread_t thread;
  pthread_create(&thread, NULL, read_seven, slow);
  sem_wait(&stall.has_stopped);
  ASSERT_OK(lt_wait());
  ASSERT_FLOATS(lt_multiply(pending, weight), -16);
  ASSERT_FLOATS(pending, 4);
  ASSERT_OK(lt_add_inplace(weight, weight));
  ASSERT_FLOATS(weight, -8);
  lt_tensor *after = lt_negative(slow);
  if (_i) /* a compile claims no node, so this thread can compute them by a kernel of its own */
    ASSERT_FLOATS(after, -7);
  else
    ck_assert(!is_done_soon(slow) && !is_done_soon(after));
  sem_post(&stall.may_go_on);
  ASSERT_FLOATS(after, -7);
  pthread_join(thread, NULL);
  ASSERT_OK(lt_scope_end());
}

SCOPED_TEST(a_timed_wait_leaves_a_compile_going_and_the_read_counts_once) {
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  lt_tensor *root = lt_sqrt(FLOATS(49));
  arm(&stall.stops_a_compile);
  for (int i = 0; i < 3; i++)
    ck_assert(!is_done_soon(root));
  sem_wait(&stall.has_stopped);
  sem_post(&stall.may_go_on);
  while (!is_done_soon(root)) {
  }
  ASSERT_FLOATS(root, 7);
  const char *counters[] = {"KernelCompiles", "NewPlans", "UncachedCompile", "ForcedSyncs"};
  for (size_t i = 0; i < COUNT_OF(counters); i++)
    ck_assert_msg(lt_counter_value(counters[i]) == 1, "%s", counters[i]);
}

static bool is_detached(pthread_t thread) {
  pthread_attr_t attributes;
  int state;
  pthread_getattr_np(thread, &attributes);
  pthread_attr_getdetachstate(&attributes, &state);
  pthread_attr_destroy(&attributes);
  return state == PTHREAD_CREATE_DETACHED;
}

SCOPED_TEST(a_compile_that_a_timed_wait_gave_up_on_leaves_no_thread_to_join) {
  ASSERT_OK(lt_setting_set("LT_CACHE_DIR", "off"));
  arm(&stall.stops_a_compile);
  ck_assert(!is_done_soon(lt_sqrt(FLOATS(49))));
  sem_wait(&stall.has_stopped);
  ck_assert(is_detached(stall.stopped));
  sem_post(&stall.may_go_on);
  ASSERT_OK(lt_cache_clear()); /* frees the plan under its builder */
  sem_wait(&stall.has_ended);
}

static void start_in_background(lt_tensor *endless) {
  while (lt_tensor_is_pending(endless))
    ck_assert(!is_done_soon(endless));
}

static void *start_endless(void *endless) {
  start_in_background(endless);
  REQUIRE(!is_done_soon(NULL));
  return NULL;
}

static void start_on_another_thread(lt_tensor *endless) {
  pthread_t thread;
  pthread_create(&thread, NULL, start_endless, endless);
  pthread_join(thread, NULL);
}

SCOPED_TEST(a_wait_concerns_the_work_that_its_thread_started_or_asked_for) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  lt_tensor *endless = endless_work();
  start_on_another_thread(endless);
  ASSERT_OK(lt_wait());
  lt_tensor *large = sum_of(lt_ones(SHAPE(1 << 24), LT_FLOAT32, NULL));
  while (!is_done_soon(large)) {
  }
  ASSERT_FLOATS(large, 1 << 24);
  ck_assert(!is_done_soon(lt_negative(slice(endless, 0, 1))));
  ck_assert(is_done_soon(NULL));
  ASSERT_OK(lt_eval(&endless, 1));
  ck_assert(!is_done_soon(NULL));
}

TEST_EACH(a_wait_covers_any_thread_that_reads_borrowed_memory_unless_that_is_frozen, 2) {
  static const float one = 1;
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  ASSERT_OK(lt_scope_begin());
  lt_tensor *borrowed = lt_borrow_host(&one, LT_FLOAT32, NULL, NULL, 0, NULL, NULL);
  if (_i) ASSERT_OK(lt_freeze(borrowed));
  start_on_another_thread(lt_add(endless_work(), borrowed));
  ck_assert_int_eq(is_done_soon(NULL), _i);
  ASSERT_OK(lt_scope_end());
}

/* It is one task, which the driver cannot time a part of. */
SCOPED_TEST(a_timed_wait_does_not_run_a_long_kernel_itself) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  ASSERT_OK(lt_setting_set("LT_NUM_THREADS", "1"));
  start_in_background(sum_of(lt_sin(lt_arange(0, INT64_C(1) << 44, 1, LT_FLOAT32, NULL))));
}

static const char *const device_names[] = {"cpu", "strict"};
static const int64_t relay_sizes[] = {1 << 14,
                                      16}; /* the CPU runs only long work in the background */
enum { RELAY_THREADS = 6, RELAY_ROUNDS = 8 };
static lt_tensor *baton;
static pthread_mutex_t baton_lock = PTHREAD_MUTEX_INITIALIZER;

/* Each reads what another thread's queue writes, and overwrites what another's reads. */
static void *relay(void *unused) {
  for (int round = 0; round < RELAY_ROUNDS; round++) {
    REQUIRE(lt_scope_begin() == LT_OK);
    static int steps;
    bool is_done;
    pthread_mutex_lock(&baton_lock);
    int64_t before = steps++, size = lt_tensor_size(baton);
    lt_tensor *total = sum_of(lt_sort(baton, 0, false));
    if (before % 3 == 2) REQUIRE(lt_eval(&total, 1) == LT_OK);
    while (lt_tensor_is_pending(total))
      REQUIRE(lt_wait_for(total, 0, &is_done) == LT_OK);
    REQUIRE(lt_add_inplace(baton, lt_scalar_f64(1)) == LT_OK && lt_eval(&baton, 1) == LT_OK);
    pthread_mutex_unlock(&baton_lock);
    REQUIRE(value_of(total) == (float)(before * size));
    REQUIRE(lt_scope_end() == LT_OK);
  }
  return unused;
}

TEST_EACH(work_on_several_queues_keeps_the_order_of_reads_and_writes, COUNT_OF(device_names)) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", device_names[_i]));
  baton = lt_zeros(SHAPE(relay_sizes[_i]), LT_FLOAT32, NULL);
  run_threads(RELAY_THREADS, relay);
  lt_tensor *first = slice(baton, 0, 1);
  ck_assert_float_eq(value_of(first), RELAY_THREADS * RELAY_ROUNDS);
  lt_release(first);
}

static void *allocate_small(void *unused) {
  (void)unused;
  lt_release(lt_from_host((float[64]){0}, LT_FLOAT32, SHAPE(64), NULL));
  return FLOATS(1, 2, 3);
}

/* Leaves a live block and a cached one in a side pool. */
static lt_tensor *allocate_past_busy_pool(lt_device *device) {
  pthread_t thread;
  void *small;
  lock_acquire(&device->memory.lock);
  pthread_create(&thread, NULL, allocate_small, NULL);
  pthread_join(thread, &small);
  lock_release(&device->memory.lock);
  return small;
}

TEST_EACH(small_blocks_pass_a_busy_pool_and_count_in_its_figures_trims_and_limit, 2) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  lt_device *device = lt_device_get(NULL);
  lt_tensor *small = allocate_past_busy_pool(device);
  ck_assert_int_eq(live_bytes(), 64);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_PEAK), 256);
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 256);
  if (_i) {
    ASSERT_OK(lt_setting_set("LT_MEMORY_LIMIT", "100"));
    ck_assert(!FLOATS(4) && lt_last_status() == LT_ERROR_MEMORY);
  } else {
    ASSERT_OK(lt_device_trim(device));
  }
  ck_assert_int_eq(lt_device_query(device, LT_DEVICE_MEMORY_CACHED), 0);
  lt_release(small);
  ck_assert_int_eq(live_bytes(), 0);
}

static void *finish_product(void *product) {
  REQUIRE(lt_eval((lt_tensor *[]){product}, 1) == LT_OK);
  return NULL;
}

SCOPED_TEST(a_weight_is_kept_while_its_first_run_still_goes_on_in_another_thread) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  lt_tensor *square = lt_ones(SHAPE(256, 256), LT_FLOAT32, NULL);
  lt_tensor *x = lt_ones(SHAPE(32, 256), LT_FLOAT32, NULL);
  ASSERT_OK(lt_sync());
  arm(&stall.stops_a_launch);
  pthread_t thread;
  pthread_create(&thread, NULL, finish_product, lt_matmul(x, lt_matrix_transpose(square)));
  sem_wait(&stall.has_stopped);
  for (int i = 0; i < 3; i++)
    finish_product(lt_matmul(x, lt_matrix_transpose(square)));
  ck_assert_int_eq(lt_counter_value("KeptFills"), 1);
  ck_assert_int_eq(lt_counter_value("KeptHits"), 2);
  sem_post(&stall.may_go_on);
  pthread_join(thread, NULL);
}

enum { SERVERS = 16, REQUESTS = 30, WIDTH = 256 };
static lt_tensor *weight;

static void *serve(void *number) {
  float own = (float)*(int *)number;
  for (int request = 0; request < REQUESTS; request++) {
    REQUIRE(lt_scope_begin() == LT_OK);
    lt_tensor *x = lt_full(SHAPE(32, WIDTH), lt_scalar_f64(own), LT_FLOAT32, NULL);
    REQUIRE(lt_eval(&x, 1) == LT_OK);
    lt_tensor *y = lt_matmul(x, lt_matrix_transpose(weight));
    REQUIRE(value_of(sum_of(y)) == own * 32 * WIDTH * WIDTH && lt_scope_end() == LT_OK);
  }
  return NULL;
}

TEST(sixteen_threads_are_all_served_and_pack_their_weight_once) {
  ASSERT_OK(lt_setting_set("LT_DEVICE", "cpu"));
  weight = lt_ones(SHAPE(WIDTH, WIDTH), LT_FLOAT32, NULL);
  ASSERT_OK(lt_eval(&weight, 1));
  run_threads(SERVERS, serve);
  ck_assert_int_eq(lt_counter_value("KeptFills"), 1);
  ck_assert_int_eq(lt_counter_value("lt::matmul"), (int64_t)SERVERS * REQUESTS);
  lt_release(weight);
  ck_assert_int_eq(live_bytes(), 0);
}
