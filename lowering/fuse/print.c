/* A fusion as text, for dumps: its axes, then an expression or a store to a line.
 *
 *   reduce i0 < 3, inner i1 < 5
 *     %0: float32 = input b0[5*i0 + i1]
 *     %1: float32 = reduce add %0
 *     b2[i0] = %1
 */
#include "lowering/fuse/fusion.h"

#include <inttypes.h>

static const char *const kind_names[] = {
    [FUSION_MAP] = "map",        [FUSION_REDUCE] = "reduce", [FUSION_CONTRACT] = "contract",
    [FUSION_SCAN] = "scan",      [FUSION_SORT] = "sort",     [FUSION_DFT] = "dft",
    [FUSION_SCATTER] = "scatter"};

/* `offsets` is an expression that is added to the address, or NONE. */
static void print_access(const Fusion *fusion, const Access *access, int offsets, Text *text) {
  if (access->buffer != NONE) text_printf(text, "b%d", access->buffer);
  text_printf(text, "[");
  const char *plus = "";
  if (access->offset || (!access_axes(access) && offsets == NONE)) {
    text_printf(text, "%" PRId64, access->offset);
    plus = " + ";
  }
  for (int axis = 0; axis < fusion->rank; axis++) {
    if (access->strides[axis] == 0) continue;
    text_printf(text, "%s", plus);
    if (access->strides[axis] != 1) text_printf(text, "%" PRId64 "*", access->strides[axis]);
    text_printf(text, "i%d", axis);
    plus = " + ";
  }
  if (offsets != NONE) text_printf(text, "%s%%%d", plus, offsets);
  text_printf(text, "]");
}

static void print_expr(const Fusion *fusion, int index, Text *text) {
  const Expr *expr = &fusion->exprs[index];
  text_printf(text, "  %%%d: %s = %s", index, dtype_name(expr->dtype),
              prim_name(expr->prim, expr->attribute));
  if (expr->prim == PRIM_CONSTANT || prim_table[expr->prim].unpacks)
    text_printf(text, " %#" PRIx64, expr->attribute);
  if (expr->prim == PRIM_SCALAR) text_printf(text, " of node %d", expr->node);
  if (expr->prim == PRIM_REDUCE || expr->prim == PRIM_SCAN)
    text_printf(text, " %s", prim_table[expr->attribute].name);
  bool gathers = expr->prim == PRIM_GATHER;
  for (int i = 0; i < expr->operand_count && !gathers; i++)
    text_printf(text, "%s %%%d", i ? "," : "", expr->operands[i]);
  if (expr->access != NONE) {
    text_printf(text, " ");
    print_access(fusion, &fusion->accesses[expr->access], gathers ? expr->operands[0] : NONE, text);
  }
  bool is_shared = expr->prim == PRIM_MULTIPLY && expr->attribute == PRODUCT_IS_SHARED;
  text_printf(text, "%s\n", is_shared ? " shared" : "");
}

static void print_store(const Fusion *fusion, const Store *store, Text *text) {
  text_printf(text, "  ");
  print_access(fusion, &fusion->accesses[store->access], store->offsets, text);
  text_printf(text, " %s= %%%d\n",
              store->combine == COMBINE_REPLACE ? "" : prim_table[store->combine].name,
              store->value);
}

void fusion_print(const Fusion *fusion, Text *text) {
  text_printf(text, "%s", kind_names[fusion->kind]);
  for (int axis = 0; axis < fusion->rank; axis++)
    text_printf(text, "%s %si%d < %" PRId64, axis ? "," : "",
                axis_in(fusion->inner, axis) ? "inner " : "", axis, fusion->extents[axis]);
  text_printf(text, "\n");
  for (int index = 0; index < fusion->expr_count; index++)
    print_expr(fusion, index, text);
  for (int i = 0; i < fusion->store_count; i++)
    print_store(fusion, &fusion->stores[i], text);
}
