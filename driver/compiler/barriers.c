/* Turns a kernel with barriers into one that returns at each, and can be called to go on from it.
 * Whatever lives across a barrier is kept in the item's private memory. */
#include "driver/compiler/builtins.h"
#include "driver/cpu/work_item.h"

void barriers_add(Compilation *c) {
  static const char name[] = "__spirv_ControlBarrier";
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(c->context), NULL, 0, false);
  LLVMValueRef barrier = LLVMGetNamedFunction(c->module, name);
  if (!barrier) barrier = LLVMAddFunction(c->module, name, type);
  LLVMBuildCall2(c->builder, type, barrier, NULL, 0, "");
}

/* Leaves each barrier at the start of a block with one predecessor. Returns whether there is any.
 */
static bool split_at_barriers(Compilation *c, LLVMValueRef entry) {
  bool found = false;
  for (LLVMValueRef *at = ir_instructions(c, entry); *at; at++) {
    if (!builtins_is_barrier(*at)) continue;
    ir_split_before(c, *at);
    LLVMBuildBr(c->builder, LLVMGetInstructionParent(*at));
    found = true;
  }
  return found;
}

/* The prologue runs on every call, and then jumps to where the item stopped. */
static LLVMValueRef build_dispatch(Compilation *c, LLVMValueRef entry) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(entry));
  LLVMPositionBuilderBefore(c->builder, branch);
  LLVMValueRef barrier = ir_load_item(c, c->i64, ir_i64(c, offsetof(WorkItem, barrier)));
  LLVMValueRef dispatch = LLVMBuildSwitch(c->builder, barrier, LLVMGetSuccessor(branch, 0), 0);
  ir_replace(branch, NULL);
  return dispatch;
}

static void return_at_barriers(Compilation *c, LLVMValueRef entry) {
  LLVMValueRef dispatch = build_dispatch(c, entry);
  uint32_t number = 0;
  for (LLVMValueRef *at = ir_instructions(c, entry); *at; at++) {
    if (!builtins_is_barrier(*at)) continue;
    LLVMBasicBlockRef rest = LLVMGetInstructionParent(*at);
    LLVMValueRef branch = LLVMGetUser(LLVMGetFirstUse(LLVMBasicBlockAsValue(rest)));
    LLVMPositionBuilderBefore(c->builder, branch);
    LLVMBuildRet(c->builder, ir_i32(c, ++number));
    LLVMAddCase(dispatch, ir_i64(c, number), rest);
    ir_replace(branch, NULL);
    ir_replace(*at, NULL);
  }
}

void barriers_lower(Compilation *c) {
  bool found = false;
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++)
    found |= split_at_barriers(c, c->entries[kernel]);
  if (!found) return;
  machine_run_passes(c, "function(reg2mem)");
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++) {
    storage_place_privates(c, kernel, 0);
    return_at_barriers(c, c->entries[kernel]);
  }
}
