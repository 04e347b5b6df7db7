/* The verifier accepts valid fusions, and each of its rules can fail. */
#include "tests/fuse/samples.h"
#include "tests/trial.h"

static void verify(Arena *arena, const void *fusion) {
  fusion_verify(arena, fusion);
}

/* `change` is an expression that breaks the fusion `f`. */
#define REFUSES(sample, change, rule)                                                              \
  (f = sample_fusion(sample), (change), trial_check_refusal(verify, &f, rule))

TEST_EACH(a_valid_fusion_is_accepted, HISTOGRAM + 1) {
  Fusion fusion = sample_fusion(_i);
  ck_assert_msg(trial_run(verify, &fusion) == LT_OK, "%s", error_message());
}

TEST(broken_axes_are_refused) {
  Fusion f;
  REFUSES(ROW_SUMS, f.rank = LT_MAX_RANK + 1, "the rank is out of range");
  REFUSES(ROW_SUMS, f.inner = 4, "an inner axis is past the rank");
  REFUSES(ROW_SUMS, f.inner = 0, "the inner axes do not suit the kind");
  REFUSES(MASKED, f.inner = 1, "the inner axes do not suit the kind");
  REFUSES(RUNNING_PEAK, f.inner = 3, "the inner axes do not suit the kind");
  REFUSES(ROW_SUMS, f.extents[1] = 0, "an extent is not positive");
}

TEST(broken_accesses_are_refused) {
  Fusion f;
  REFUSES(ROW_SUMS, f.accesses[1].dtype = LT_COMPLEX64, "access 1: its dtype is not a real one");
  REFUSES(ROW_SUMS, f.accesses[0].strides[2] = 1, "access 0: it moves past the rank");
  REFUSES(ROW_SUMS, f.accesses[0].buffer = NONE, "expression 0: its access has no buffer");
  REFUSES(ROW_SUMS, f.accesses[1].buffer = NONE, "store 0: its access has no buffer");
  REFUSES(ROW_SUMS, f.accesses[0].dtype = LT_INT32, "expression 0: its access has another dtype");
  REFUSES(ROW_SUMS, f.accesses[1].dtype = LT_INT32, "store 0: its access has another dtype");
  REFUSES(HISTOGRAM, f.accesses[1].dtype = LT_INT32, "expression 2: its access has another dtype");
  REFUSES(ROW_SUMS, f.accesses[0].strides[1] = -1, "its access starts before the buffer");
  REFUSES(MASKED, f.accesses[0].buffer = 0, "an iota is an int64 with no buffer");
}

TEST(broken_expressions_are_refused) {
  Fusion f;
  REFUSES(MASKED, f.exprs[4].prim = PRIM_COUNT, "its primitive does not suit the kind");
  REFUSES(MASKED, f.exprs[4].prim = PRIM_VIEW, "its primitive does not suit the kind");
  REFUSES(ROW_SUMS, f.exprs[1].prim = PRIM_SCAN, "its primitive does not suit the kind");
  REFUSES(MASKED, f.exprs[1].dtype = LT_DTYPE_DEFAULT, "expression 1: its dtype is not a real one");
  REFUSES(ROW_SUMS, f.exprs[1].attribute = PRIM_DIVIDE, "its attribute is not valid");
  REFUSES(MASKED, f.exprs[4].attribute = MATH_FUNCTION_COUNT, "its attribute is not valid");
  REFUSES(PRODUCT, f.exprs[3].node = NONE, "a scalar has no node");
  REFUSES(PRODUCT, f.exprs[4].depth = 0, "its depth is wrong");
  REFUSES(PRODUCT, f.exprs[4].access = 0, "its primitive takes no access");
  REFUSES(PRODUCT, f.exprs[0].access = 3, "expression 0: its access is out of range");
}

TEST(broken_operands_are_refused) {
  Fusion f;
  REFUSES(MASKED, f.exprs[3].operand_count = 2, "it has the wrong number of operands");
  REFUSES(MASKED, f.exprs[4].operands[0] = 4, "an operand does not come before it");
  REFUSES(MASKED, f.exprs[1].dtype = LT_INT32, "expression 2: an operand has the wrong dtype");
  REFUSES(MASKED, f.exprs[3].operands[0] = 2, "expression 3: an operand has the wrong dtype");
  REFUSES(MASKED, f.exprs[4].operands[0] = 0, "expression 4: an operand has the wrong dtype");
  REFUSES(MASKED, f.exprs[6].operands[0] = 3, "expression 6: an operand has the wrong dtype");
}

TEST(broken_stores_are_refused) {
  Fusion f;
  REFUSES(ROW_SUMS, f.stores[0].access = 2, "store 0: its access is out of range");
  REFUSES(ROW_SUMS, f.stores[0].value = NONE, "its value is out of range");
  REFUSES(MASKED, f.stores[0].offsets = 0, "only a scatter has offsets or a combiner");
  REFUSES(MASKED, f.stores[0].combine = PRIM_ADD, "only a scatter has offsets or a combiner");
  REFUSES(HISTOGRAM, f.stores[0].offsets = NONE, "a scatter needs int64 offsets");
  REFUSES(HISTOGRAM, f.stores[0].combine = PRIM_DIVIDE, "its combiner is not valid");
  REFUSES(PRODUCT, f.accesses[2].strides[0] = 0, "several positions store to one element");
  REFUSES(ROW_SUMS, f.stores[0].value = 0, "its value changes along the row");
  REFUSES(PRODUCT, f.accesses[2].strides[2] = 6, "a contraction stores only for each row");
}

TEST(too_many_or_too_few_parts_are_refused) {
  Fusion f;
  REFUSES(ROW_SUMS, f.store_count = 0, "it stores nothing");
  REFUSES(RUNNING_PEAK, f.store_count = 2, "its kind has just one store");
  REFUSES(RUNNING_PEAK, f.exprs[1].prim = PRIM_ABS, "just one contraction, scan or sort");
  REFUSES(PRODUCT, f.exprs[3] = f.exprs[2], "just one contraction, scan or sort");
}
