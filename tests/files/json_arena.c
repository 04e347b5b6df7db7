/* Where Jansson is a shared library, the host may use it too. */
#include "files/json_arena.h"
#include "tests/harness.h"

#include <stdlib.h>

static int host_blocks;

static void *host_allocate(size_t bytes) {
  host_blocks++;
  return malloc(bytes);
}

static void host_free(void *block) {
  host_blocks--;
  free(block);
}

static void parse(void *arena) {
  json_arena_parse(arena, "{}", 2, "text");
}

TEST(json_outside_an_arena_goes_to_the_hosts_allocator) {
  json_set_alloc_funcs(host_allocate, host_free);
  Arena arena = {0};
  ck_assert_int_eq(json_arena_run(&arena, parse, &arena), LT_OK);
  arena_free(&arena);
  ck_assert_int_eq(host_blocks, 0);
  json_t *number = json_integer(1);
  ck_assert_int_eq(host_blocks, 1);
  json_decref(number);
  ck_assert_int_eq(host_blocks, 0);
}
