/* Gives a kernel the signature of a KernelEntry. */
#include "driver/compiler/ir.h"
#include "driver/cpu/work_item.h"

static LLVMValueRef declare_entry(Compilation *c, const KernelInfo *info) {
  static const char wide_vectors[] = "prefer-vector-width";
  LLVMTypeRef parameters[] = {c->bytes, c->bytes, c->bytes, c->bytes};
  LLVMValueRef entry = LLVMAddFunction(
      c->module, "", LLVMFunctionType(c->i32, parameters, ENTRY_PARAMETER_COUNT, false));
  ir_add_attribute(c, entry, LLVMAttributeFunctionIndex, "nounwind", 0);
  LLVMAddTargetDependentFunctionAttr(entry, wide_vectors, "512");
  for (unsigned i = 0; i < ENTRY_PARAMETER_COUNT; i++)
    ir_add_attribute(c, entry, i + 1, "noalias", 0);
  ir_add_attribute(c, entry, ENTRY_ITEM + 1, "dereferenceable", sizeof(WorkItem));
  if (info->argument_bytes)
    ir_add_attribute(c, entry, ENTRY_ARGUMENTS + 1, "dereferenceable", info->argument_bytes);
  for (unsigned i = ENTRY_PRIVATE; i <= ENTRY_LOCAL; i++)
    ir_add_attribute(c, entry, i + 1, "align", WORK_ITEM_MEMORY_ALIGNMENT);
  return entry;
}

static LLVMValueRef load_argument(Compilation *c, LLVMValueRef entry, ArgumentInfo argument,
                                  LLVMTypeRef type) {
  bool is_local = argument.kind == ARGUMENT_LOCAL;
  LLVMValueRef slot =
      ir_offset(c, LLVMGetParam(entry, ENTRY_ARGUMENTS), ir_i64(c, argument.offset), c->bytes);
  LLVMValueRef value = ir_load(c, is_local ? c->i64 : type, slot, 1);
  ir_mark_as_invariant(c, value);
  return is_local ? ir_offset(c, LLVMGetParam(entry, ENTRY_LOCAL), value, type) : value;
}

/* The entry's first block holds only variables, the loads of arguments, and a branch. */
static void move_body(Compilation *c, LLVMValueRef kernel, LLVMValueRef entry) {
  LLVMBasicBlockRef prologue = LLVMGetInsertBlock(c->builder);
  LLVMValueRef *instructions = ir_instructions(c, kernel);
  for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(kernel));)
    LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(entry));
  LLVMValueRef branch = LLVMBuildBr(c->builder, LLVMGetNextBasicBlock(prologue));
  for (LLVMValueRef *at = instructions; *at; at++) {
    if (LLVMIsAAllocaInst(*at)) {
      if (!LLVMIsAConstantInt(LLVMGetOperand(*at, 0)))
        COMPILE_FAIL(c, "an array has no fixed size");
      LLVMInstructionRemoveFromParent(*at);
      LLVMPositionBuilderBefore(c->builder, branch);
      LLVMInsertIntoBuilder(c->builder, *at);
    } else if (LLVMIsAReturnInst(*at)) {
      LLVMPositionBuilderBefore(c->builder, *at);
      LLVMBuildRet(c->builder, ir_i32(c, 0));
      ir_replace(*at, NULL);
    }
  }
}

void entry_create(Compilation *c, uint32_t number) {
  const KernelInfo *info = &c->kernels[number];
  LLVMValueRef kernel = c->entries[number], entry = declare_entry(c, info);
  LLVMPositionBuilderAtEnd(c->builder, LLVMAppendBasicBlockInContext(c->context, entry, ""));
  for (uint32_t i = 0; i < info->argument_count; i++) {
    LLVMValueRef parameter = LLVMGetParam(kernel, i);
    LLVMReplaceAllUsesWith(parameter,
                           load_argument(c, entry, info->arguments[i], LLVMTypeOf(parameter)));
  }
  move_body(c, kernel, entry);
  LLVMDeleteFunction(kernel);
  c->entries[number] = entry;
  ir_name_entry(c, number);
}
