/* The text of a fusion. */
#include "support/integers.h"
#include "tests/fuse/samples.h"
#include "tests/harness.h"

static const char *const texts[] = {
    [ROW_SUMS] = "reduce i0 < 3, inner i1 < 5\n"
                 "  %0: float32 = input b0[5*i0 + i1]\n"
                 "  %1: float32 = reduce add %0\n"
                 "  b2[i0] = %1\n",
    [PRODUCT] = "contract i0 < 2, i1 < 3, inner i2 < 4\n"
                "  %0: float32 = input b0[4*i0 + i2]\n"
                "  %1: float32 = input b1[i1 + 3*i2]\n"
                "  %2: float32 = contract %0, %1\n"
                "  %3: float32 = scalar of node 3\n"
                "  %4: float32 = multiply %2, %3 shared\n"
                "  b5[3*i0 + i1] = %4\n",
    [MASKED] = "map i0 < 6\n"
               "  %0: int64 = iota [5 + -1*i0]\n"
               "  %1: int64 = constant 0x2\n"
               "  %2: bool = less %0, %1\n"
               "  %3: float32 = gather b0[%0]\n"
               "  %4: float32 = tanh %3\n"
               "  %5: float32 = input b0[0]\n"
               "  %6: float32 = where %2, %4, %5\n"
               "  b7[i0] = %6\n",
    [RUNNING_PEAK] = "scan i0 < 3, inner i1 < 5\n"
                     "  %0: int32 = input b0[5*i0 + i1]\n"
                     "  %1: int32 = scan maximum %0\n"
                     "  b1[5*i0 + i1] = %1\n",
    [HISTOGRAM] = "scatter inner i0 < 9\n"
                  "  %0: int64 = input b0[i0]\n"
                  "  %1: int64 = constant 0x10\n"
                  "  %2: int64 = check_index %0, %1 b8[1]\n"
                  "  %3: int64 = constant 0x1\n"
                  "  b4[%2] add= %3\n",
};

TEST_EACH(a_fusion_prints_its_axes_expressions_and_stores, COUNT_OF(texts)) {
  Fusion fusion = sample_fusion(_i);
  Text text = {0};
  fusion_print(&fusion, &text);
  ck_assert_str_eq(text_string(&text), texts[_i]);
  text_free(&text);
}
