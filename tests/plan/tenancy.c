/* Values that share a block never live at once, and few blocks are left idle. */
#include "lowering/tenancy.h"

#include "tests/trial.h"

#include <stdlib.h>

enum { MOST_TENANTS = 6000 };

static struct {
  Tenant tenants[MOST_TENANTS];
  int32_t count, block_count;
} trial;

static void assign_blocks(Arena *arena, const void *context) {
  (void)context;
  trial.block_count = tenancy_assign(arena, trial.tenants, trial.count);
}

static void assign(void) {
  ck_assert_int_eq(trial_run(assign_blocks, NULL), LT_OK);
}

static bool fits(const Tenant *tenant, const Tenant *other) {
  return !other->is_owner || tenant->offset + tenant->bytes <= other->bytes;
}

static bool may_share(const Tenant *a, const Tenant *b) {
  bool are_apart = a->offset + a->bytes <= b->offset || b->offset + b->bytes <= a->offset;
  return (a->last < b->first || b->last < a->first || are_apart) && fits(a, b) && fits(b, a);
}

TEST_EACH(drawn_lives_that_share_a_block_are_apart, 8) {
  unsigned seed = (unsigned)_i;
  int32_t longest = 4 << _i, end = 1000;
  for (trial.count = 0; trial.count < MOST_TENANTS / 2; trial.count++) {
    int32_t first = rand_r(&seed) % end;
    bool is_owner = rand_r(&seed) % 20 == 0;
    trial.tenants[trial.count] =
        (Tenant){1 + rand_r(&seed) % (1 << (8 + rand_r(&seed) % 16)), first,
                 is_owner ? end + longest : first + rand_r(&seed) % longest, is_owner,
                 .is_at_start = trial.count % 8 == 0};
  }
  assign();
  int clashes = 0;
  for (const Tenant *a = trial.tenants; a < trial.tenants + trial.count; a++) {
    clashes += a->is_owner || a->is_at_start ? a->offset != 0 : a->offset % 64 != 0;
    for (const Tenant *b = trial.tenants; b < a; b++)
      clashes += a->block == b->block && !may_share(a, b);
  }
  ck_assert_int_eq(clashes, 0);
  ck_assert_int_lt(trial.block_count, trial.count / 2);
}

TEST(a_small_value_that_lives_long_leaves_a_large_block_free) {
  trial.count = 3;
  trial.tenants[0] = (Tenant){1 << 20, 0, 1};
  trial.tenants[1] = (Tenant){1 << 10, 2, 9};
  trial.tenants[2] = (Tenant){1 << 20, 3, 4};
  assign();
  ck_assert_int_eq(trial.tenants[0].block, trial.tenants[2].block);
}

TEST(the_saved_values_of_a_training_step_lodge_in_the_block_of_its_last_large_gradient) {
  enum { LAYERS = 10, BYTES = 1 << 20 };
  for (trial.count = 0; trial.count < LAYERS; trial.count++)
    trial.tenants[trial.count] = (Tenant){BYTES, trial.count, 2 * LAYERS - trial.count};
  trial.tenants[trial.count++] = (Tenant){(int64_t)LAYERS * BYTES, 2 * LAYERS + 1, 2 * LAYERS + 2};
  assign();
  ck_assert_int_eq(trial.block_count, 1);
}

TEST(more_blocks_than_one_search_tries_are_still_used_again) {
  enum { AT_ONCE = MOST_TENANTS / 3 };
  for (trial.count = 0; trial.count < MOST_TENANTS; trial.count++)
    trial.tenants[trial.count] = (Tenant){1 << 20, trial.count / AT_ONCE, trial.count / AT_ONCE};
  assign();
  ck_assert_int_le(trial.block_count, AT_ONCE + AT_ONCE / 20);
}
