/* Makes a kernel an entry of PTX. SPIR and NVPTX number global and local memory alike. */
#include "driver/compiler/ir.h"
#include "driver/cpu/work_item.h"
#include "driver/nvidia/limits.h"

/* Those of the whole module, which is an upper bound. */
static uint32_t local_array_bytes(Compilation *c) {
  int64_t bytes = 0;
  for (LLVMValueRef at = LLVMGetFirstGlobal(c->module); at; at = LLVMGetNextGlobal(at)) {
    if (LLVMIsDeclaration(at)) continue;
    LLVMTypeRef type = LLVMGlobalGetValueType(at);
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(at)) != IR_LOCAL_SPACE) continue;
    LLVMSetInitializer(at, LLVMGetUndef(type));
    bytes = round_up(bytes, max_i64(LLVMGetAlignment(at), LLVMABIAlignmentOfType(c->layout, type)));
    bytes += min_i64((int64_t)LLVMABISizeOfType(c->layout, type), UINT32_MAX);
  }
  return (uint32_t)min_i64(round_up(bytes, WORK_ITEM_MEMORY_ALIGNMENT), UINT32_MAX);
}

static LLVMValueRef dynamic_shared_memory(Compilation *c) {
  static const char name[] = "lt_dynamic_shared";
  LLVMValueRef memory = LLVMGetNamedGlobal(c->module, name);
  if (memory) return memory;
  memory = LLVMAddGlobalInAddressSpace(c->module, LLVMArrayType(c->i8, 0), name, IR_LOCAL_SPACE);
  LLVMSetAlignment(memory, WORK_ITEM_MEMORY_ALIGNMENT);
  return memory;
}

/* The argument is an offset, which counts the kernel's own arrays too. */
static void resolve_local_argument(Compilation *c, LLVMValueRef parameter, uint32_t own_bytes) {
  LLVMValueRef given = LLVMBuildPtrToInt(c->builder, parameter, c->i64, "");
  LLVMValueRef offset = LLVMBuildSub(c->builder, given, ir_i64(c, own_bytes), "");
  LLVMReplaceAllUsesWith(
      parameter, LLVMBuildGEP2(c->builder, c->i8, dynamic_shared_memory(c), &offset, 1, ""));
  LLVMSetOperand(given, 0, parameter);
}

void nvptx_create_entry(Compilation *c, uint32_t number) {
  KernelInfo *info = &c->kernels[number];
  LLVMValueRef kernel = c->entries[number];
  info->entry = number;
  info->local_bytes = local_array_bytes(c);
  ir_name_entry(c, number);
  LLVMSetLinkage(kernel, LLVMExternalLinkage);
  /* The size tells ptxas how many registers an item may have, so that the launch cannot fail. */
  llvm_make_ptx_kernel(kernel, info->required_group_size, NVIDIA_MAX_GROUP_SIZE);
  LLVMPositionBuilderBefore(c->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(kernel)));
  for (uint32_t i = 0; i < info->argument_count; i++)
    if (info->arguments[i].kind == ARGUMENT_LOCAL)
      resolve_local_argument(c, LLVMGetParam(kernel, i), info->local_bytes);
}
