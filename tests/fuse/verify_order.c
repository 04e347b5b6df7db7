/* The check of the steps' order accepts one order of a chain of writes, and no other. */
#include "lowering/fuse/fuse.h"
#include "tests/trial.h"

/* Step 0 makes node 1 from the input. Step 1 reads it, and step 2 updates it in place. */
enum { STEP_COUNT = 3 };

static const struct {
  int order[STEP_COUNT];
  const char *refusal;
} orders[] = {
    {{0, 1, 2}, NULL},
    {{1, 0, 2}, "step 0 loads buffer 1, which is not yet stored"},
    {{2, 0, 1}, "step 0 overwrites buffer 1, which is not yet stored"},
    {{0, 2, 1}, "step 2 loads buffer 1, which is overwritten"},
    {{0, 1, 1}, "step 2 stores buffer 2, which is stored already"},
};

static void verify(Arena *arena, const void *context) {
  const int *order = context;
  const GraphNode nodes[] = {{PRIM_INPUT}, {PRIM_ABS}, {PRIM_ABS}, {PRIM_UPDATE}};
  Step steps[STEP_COUNT];
  for (int i = 0; i < STEP_COUNT; i++) {
    int32_t made = order[i] + 1;
    bool updates = nodes[made].prim == PRIM_UPDATE;
    steps[i] = (Step){{FUSION_MAP}, {{made, 1}}, .update_count = updates};
    Access source = {made == 2 ? 1 : 0, LT_FLOAT32}, target = {made, LT_FLOAT32};
    fusion_add_store(arena, &steps[i].fusion, &target,
                     fusion_add_load(arena, &steps[i].fusion, &source));
  }
  fuse_verify_order(arena, &(Graph){nodes, COUNT_OF(nodes)},
                    &(FusedGraph){steps, .step_count = STEP_COUNT});
}

TEST_EACH(each_step_must_find_its_values, COUNT_OF(orders)) {
  if (orders[_i].refusal)
    trial_check_refusal(verify, orders[_i].order, orders[_i].refusal);
  else
    ck_assert_int_eq(trial_run(verify, orders[_i].order), LT_OK);
}
