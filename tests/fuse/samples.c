/* Small valid fusions, which a test may then change. */
#include "tests/fuse/samples.h"

typedef struct Sample {
  Fusion fusion;
  Access accesses[4];
  Expr exprs[8];
  Store stores[2];
} Sample;

static const Sample samples[] = {
    [ROW_SUMS] = {{FUSION_REDUCE, 2, 2, {3, 5}, .expr_count = 2, 2, 1},
                  {{0, LT_FLOAT32, 0, {5, 1}}, {2, LT_FLOAT32, 0, {1}}},
                  {{PRIM_INPUT, LT_FLOAT32, .access = 0},
                   {PRIM_REDUCE, LT_FLOAT32, 1, 1, {0}, NONE, .attribute = PRIM_ADD}},
                  {{1, 1, NONE}}},
    [PRODUCT] = {{FUSION_CONTRACT, 3, 4, {2, 3, 4}, .expr_count = 5, 3, 1},
                 {{0, LT_FLOAT32, 0, {4, 0, 1}},
                  {1, LT_FLOAT32, 0, {0, 1, 3}},
                  {5, LT_FLOAT32, 0, {3, 1}}},
                 {{PRIM_INPUT, LT_FLOAT32, .access = 0},
                  {PRIM_INPUT, LT_FLOAT32, .access = 1},
                  {PRIM_CONTRACT, LT_FLOAT32, 2, 1, {0, 1}, NONE},
                  {PRIM_SCALAR, LT_FLOAT32, .access = NONE, .node = 3},
                  {PRIM_MULTIPLY, LT_FLOAT32, 2, 1, {2, 3}, NONE, .attribute = PRODUCT_IS_SHARED}},
                 {{2, 4, NONE}}},
    [MASKED] = {{FUSION_MAP, 1, 0, {6}, .expr_count = 7, 3, 1},
                {{NONE, LT_INT64, 5, {-1}}, {0, LT_FLOAT32}, {7, LT_FLOAT32, 0, {1}}},
                {{PRIM_IOTA, LT_INT64, .access = 0},
                 {PRIM_CONSTANT, LT_INT64, .access = NONE, .attribute = 2},
                 {PRIM_LESS, LT_BOOL, 2, 0, {0, 1}, NONE},
                 {PRIM_GATHER, LT_FLOAT32, 1, 0, {0}, 1},
                 {PRIM_MATH, LT_FLOAT32, 1, 0, {3}, NONE, .attribute = MATH_TANH},
                 {PRIM_INPUT, LT_FLOAT32, .access = 1},
                 {PRIM_WHERE, LT_FLOAT32, 3, 0, {2, 4, 5}, NONE}},
                {{2, 6, NONE}}},
    [RUNNING_PEAK] = {{FUSION_SCAN, 2, 2, {3, 5}, .expr_count = 2, 2, 1},
                      {{0, LT_INT32, 0, {5, 1}}, {1, LT_INT32, 0, {5, 1}}},
                      {{PRIM_INPUT, LT_INT32, .access = 0},
                       {PRIM_SCAN, LT_INT32, 1, 0, {0}, NONE, .attribute = PRIM_MAXIMUM}},
                      {{1, 1, NONE}, {0, 1, NONE}}},
    [HISTOGRAM] = {{FUSION_SCATTER, 1, 1, {9}, .expr_count = 4, 3, 1},
                   {{0, LT_INT64, 0, {1}}, {8, LT_INT64, 1}, {4, LT_INT64}},
                   {{PRIM_INPUT, LT_INT64, .access = 0},
                    {PRIM_CONSTANT, LT_INT64, .access = NONE, .attribute = 16},
                    {PRIM_CHECK_INDEX, LT_INT64, 2, 0, {0, 1}, 1},
                    {PRIM_CONSTANT, LT_INT64, .access = NONE, .attribute = 1}},
                   {{2, 3, 2, PRIM_ADD}}},
};

Fusion sample_fusion(SampleName name) {
  static Sample copy;
  copy = samples[name];
  copy.fusion.exprs = copy.exprs;
  copy.fusion.accesses = copy.accesses;
  copy.fusion.stores = copy.stores;
  return copy.fusion;
}
