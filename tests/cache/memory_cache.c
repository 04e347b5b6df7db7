/* The memory cache: bounds, lifetimes, and building each key once. */
#include "cache/memory_cache.h"

#include "tests/scratch.h"

static MemoryCache cache = {.max_entries = 3, .max_bytes = 100};
static _Atomic int builds, destroyed;

static void destroy(CacheEntry *entry) {
  destroyed++;
  free(entry);
}

static CacheEntry *build(void *bytes) {
  builds++;
  CacheEntry *entry = malloc(sizeof *entry);
  *entry = (CacheEntry){destroy, *(int64_t *)bytes};
  return entry;
}

static Hash key_of(int number) {
  return (Hash){7, (uint64_t)number}; /* all in one bucket */
}

static void put(int number, int64_t bytes) {
  cache_entry_release(memory_cache_get(&cache, key_of(number), build, &bytes));
}

static bool has(int number) {
  CacheEntry *entry = memory_cache_find(&cache, key_of(number));
  bool found = entry;
  cache_entry_release(entry);
  return found;
}

TEST(the_hash_is_xxh3_128) {
  char digits[HASH_DIGITS + 1];
  hash_format(hash_bytes("", 0), digits);
  ck_assert_str_eq(digits, "99aa06d3014798d86001c324468d497f"); /* xxhsum -H2 /dev/null */
}

TEST(the_least_recently_used_entry_is_evicted_and_freed) {
  put(1, 1), put(2, 1), put(3, 1), put(1, 1), put(4, 1);
  ck_assert_int_eq(builds, 4);
  ck_assert_int_eq(destroyed, 1);
  ck_assert(has(1) && !has(2) && has(3) && has(4));
  memory_cache_clear(&cache);
  ck_assert_int_eq(destroyed, 4);
}

TEST(bytes_are_bounded_but_the_newest_entry_stays) {
  put(1, 60), put(2, 40);
  ck_assert_int_eq(destroyed, 0);
  put(3, 500);
  ck_assert(!has(1) && !has(2) && has(3));
}

TEST(an_evicted_entry_lives_until_its_last_release) {
  CacheEntry *held = memory_cache_get(&cache, key_of(1), build, &(int64_t){1});
  memory_cache_clear(&cache);
  ck_assert_int_eq(destroyed, 0);
  cache_entry_release(held);
  ck_assert_int_eq(destroyed, 1);
}

static _Atomic int attempts;

static CacheEntry *build_slowly_but_fail_first(void *bytes) {
  int attempt = attempts++;
  usleep(50000);
  return attempt ? build(bytes) : NULL;
}

static void *get_slowly(void *unused) {
  (void)unused;
  return memory_cache_get(&cache, key_of(1), build_slowly_but_fail_first, &(int64_t){1});
}

TEST(threads_that_need_one_key_build_it_once_and_a_failure_is_not_shared) {
  pthread_t threads[8];
  for (int i = 0; i < 8; i++)
    pthread_create(&threads[i], NULL, get_slowly, NULL);
  int failures = 0;
  for (int i = 0; i < 8; i++) {
    void *entry;
    pthread_join(threads[i], &entry);
    failures += !entry;
    cache_entry_release(entry);
  }
  ck_assert_int_eq(failures, 1);
  ck_assert_int_eq(builds, 1);
}

FORKING_TEST(a_fork_during_a_build_gives_the_child_the_entry) {
  attempts = 1;
  pthread_t thread;
  pthread_create(&thread, NULL, get_slowly, NULL);
  while (attempts == 1)
    sched_yield();
  pid_t child = fork();
  if (!child) _exit(!has(1));
  ck_assert_int_eq(exit_code_of(child), 0);
  pthread_join(thread, NULL);
}
