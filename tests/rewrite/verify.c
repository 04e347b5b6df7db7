/* The graph verifier accepts a valid graph, and each of its rules can fail. */
#include "lowering/rewrite/rewrite.h"
#include "tests/trial.h"

#include <string.h>

enum { MATRIX, ROW, REPEATED, IS_LESS, LESSER, SUMS, PRODUCTS, UPDATED, NODE_COUNT };

static const int64_t matrix[] = {2, 3}, row[] = {3}, column[] = {2}, nothing[] = {0, 3};
static const int64_t repeating[] = {0, 1}, along_row[] = {1}, overflowing[] = {INT64_MAX, 1};

static const GraphNode valid[NODE_COUNT] = {
    [MATRIX] = {PRIM_INPUT, LT_FLOAT32, 2, .shape = matrix},
    [ROW] = {PRIM_INPUT, LT_FLOAT32, 1, .shape = row},
    [REPEATED] = {PRIM_VIEW, LT_FLOAT32, 2, .operands = {ROW}, .shape = matrix,
                  .strides = repeating},
    [IS_LESS] = {PRIM_LESS, LT_BOOL, 2, .operands = {MATRIX, REPEATED}, .shape = matrix},
    [LESSER] = {PRIM_WHERE, LT_FLOAT32, 2, .operands = {IS_LESS, MATRIX, REPEATED},
                .shape = matrix},
    [SUMS] = {PRIM_REDUCE, LT_FLOAT32, 1, .axes = 1, .operands = {LESSER}, .shape = row},
    [PRODUCTS] = {PRIM_CONTRACT, LT_FLOAT32, 1, .is_output = true, .axes = 2,
                  .operands = {MATRIX, REPEATED}, .shape = column},
    [UPDATED] = {PRIM_UPDATE, LT_FLOAT32, 2, .is_output = true, .operands = {LESSER, SUMS},
                 .shape = matrix, .strides = along_row, .offset = 3},
};

static void verify(Arena *arena, const void *nodes) {
  rewrite_verify(arena, &(Graph){nodes, NODE_COUNT}, "a test");
}

static GraphNode nodes[NODE_COUNT];

/* `change` is an expression that breaks `nodes`. */
#define REFUSES(change, rule)                                                                      \
  (memcpy(nodes, valid, sizeof nodes), (change), trial_check_refusal(verify, nodes, rule))

TEST(a_valid_graph_is_accepted) {
  ck_assert_msg(trial_run(verify, valid) == LT_OK, "%s", error_message());
}

TEST(a_refusal_names_the_pass_and_the_node) {
  REFUSES(nodes[SUMS].axes = 4, "malformed graph after a test: %5 (");
}

TEST(broken_nodes_of_any_class_are_refused) {
  REFUSES(nodes[SUMS].operands[0] = SUMS, "an operand is not before it");
  REFUSES(nodes[LESSER].operands[2] = -1, "an operand is not before it");
  REFUSES(nodes[MATRIX].shape = nothing, "it is empty");
  REFUSES(nodes[ROW].is_output = true, "it is an input and an output");
}

TEST(broken_elementwise_nodes_are_refused) {
  REFUSES(nodes[IS_LESS].operands[1] = ROW, "an operand has another shape");
  REFUSES(nodes[LESSER].operands[1] = IS_LESS, "an operand has another dtype");
  REFUSES(nodes[LESSER].operands[0] = MATRIX, "an operand has another dtype");
}

TEST(broken_movements_are_refused) {
  REFUSES(nodes[REPEATED].dtype = LT_INT32, "it changes the dtype");
  REFUSES(nodes[UPDATED].operands[0] = ROW, "its base has another size");
  REFUSES(nodes[REPEATED].offset = 1, "its layout reaches outside its operand");
  REFUSES(nodes[REPEATED].offset = -1, "its layout reaches outside its operand");
  REFUSES(nodes[REPEATED].strides = overflowing, "its layout reaches outside its operand");
  REFUSES(nodes[UPDATED].offset = 4, "its layout reaches outside its operand");
}

TEST(broken_nodes_along_axes_are_refused) {
  REFUSES(nodes[SUMS].axes = 5, "its operand lacks one of its axes");
  REFUSES(nodes[PRODUCTS].operands[1] = ROW, "its factors differ in shape");
  REFUSES(nodes[SUMS].axes = 2, "its size does not follow from its operand's");
  REFUSES(nodes[SUMS].prim = PRIM_SORT, "its size does not follow from its operand's");
}
