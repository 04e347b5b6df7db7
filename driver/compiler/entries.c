/* Gives each kernel the signature of a KernelEntry, and describes its arguments. */
#include "driver/compiler/ir.h"
#include "driver/cpu/work_item.h"

#include <stdio.h>

static bool is_kernel(LLVMValueRef function) {
  return LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv;
}

static bool is_helper(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && !is_kernel(function);
}

static LLVMValueRef first_helper(const Compilation *c) {
  LLVMValueRef function = LLVMGetFirstFunction(c->module);
  while (function && !is_helper(function))
    function = LLVMGetNextFunction(function);
  return function;
}

static void remove_attribute(LLVMValueRef function, const char *name) {
  LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                 LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

/* Built-ins need the entry's parameters, so everything that could call one moves into it. */
static void inline_helpers(Compilation *c) {
  if (!first_helper(c)) return;
  for (LLVMValueRef function = first_helper(c); function;
       function = LLVMGetNextFunction(function)) {
    if (!is_helper(function)) continue;
    LLVMSetLinkage(function, LLVMInternalLinkage);
    remove_attribute(function, "noinline");
    ir_add_attribute(c, function, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
      if (LLVMIsACallInst(LLVMGetUser(use)))
        LLVMRemoveCallSiteEnumAttribute(
            LLVMGetUser(use), LLVMAttributeFunctionIndex,
            LLVMGetEnumAttributeKindForName("noinline", strlen("noinline")));
  }
  machine_run_passes(c, "always-inline,globaldce");
  if (first_helper(c)) COMPILE_FAIL(c, "function %s is recursive", ir_name(first_helper(c)));
}

static ArgumentKind argument_kind(Compilation *c, LLVMValueRef kernel, unsigned index) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(kernel, index));
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
  if (kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind ||
      ir_element(type) == LLVMInt1TypeInContext(c->context) ||
      LLVMGetEnumAttributeAtIndex(kernel, index + 1, by_value))
    COMPILE_FAIL(c, "argument %u of kernel %s is not a number, a vector or a pointer", index,
                 ir_name(kernel));
  if (kind != LLVMPointerTypeKind) return ARGUMENT_VALUE;
  return LLVMGetPointerAddressSpace(type) == IR_LOCAL_SPACE ? ARGUMENT_LOCAL : ARGUMENT_POINTER;
}

static void read_group_size(Compilation *c, LLVMValueRef kernel, uint32_t size[3]) {
  static const char key[] = "reqd_work_group_size";
  unsigned kind = LLVMGetMDKindIDInContext(c->context, key, strlen(key));
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
  for (unsigned i = 0; i < count; i++) {
    if (LLVMValueMetadataEntriesGetKind(entries, i) != kind) continue;
    LLVMValueRef node =
        LLVMMetadataAsValue(c->context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    for (unsigned axis = 0; axis < 3; axis++)
      size[axis] = (uint32_t)LLVMConstIntGetZExtValue(LLVMGetOperand(node, axis));
  }
  LLVMDisposeValueMetadataEntries(entries);
}

static KernelInfo describe(Compilation *c, LLVMValueRef kernel) {
  const char *name = ir_name(kernel);
  KernelInfo info = {.name = arena_copy(&c->arena, name, strlen(name) + 1, 1),
                     .argument_count = LLVMCountParams(kernel)};
  read_group_size(c, kernel, info.required_group_size);
  info.arguments = arena_allocate(&c->arena, info.argument_count, sizeof *info.arguments);
  for (uint32_t i = 0; i < info.argument_count; i++) {
    ArgumentKind kind = argument_kind(c, kernel, i);
    uint32_t size = (uint32_t)LLVMABISizeOfType(c->layout, LLVMTypeOf(LLVMGetParam(kernel, i)));
    uint32_t offset = (uint32_t)round_up(info.argument_bytes, size);
    info.arguments[i] = (ArgumentInfo){kind, offset, size};
    info.argument_bytes = offset + size;
  }
  return info;
}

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

/* Marked invariant, so that the register allocator reads it again instead of spilling it. */
static LLVMValueRef load_argument(Compilation *c, LLVMValueRef entry, ArgumentInfo argument,
                                  LLVMTypeRef type) {
  static const char invariant[] = "invariant.load";
  bool is_local = argument.kind == ARGUMENT_LOCAL;
  LLVMValueRef slot =
      ir_offset(c, LLVMGetParam(entry, ENTRY_ARGUMENTS), ir_i64(c, argument.offset), c->bytes);
  LLVMValueRef value = ir_load(c, is_local ? c->i64 : type, slot, 1);
  LLVMSetMetadata(value, LLVMGetMDKindIDInContext(c->context, invariant, strlen(invariant)),
                  LLVMMDNodeInContext(c->context, NULL, 0));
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

static LLVMValueRef create_entry(Compilation *c, LLVMValueRef kernel, const KernelInfo *info) {
  if (LLVMGetFirstUse(kernel)) COMPILE_FAIL(c, "kernel %s is called by another", info->name);
  LLVMValueRef entry = declare_entry(c, info);
  LLVMPositionBuilderAtEnd(c->builder, LLVMAppendBasicBlockInContext(c->context, entry, ""));
  for (uint32_t i = 0; i < info->argument_count; i++) {
    LLVMValueRef parameter = LLVMGetParam(kernel, i);
    LLVMReplaceAllUsesWith(parameter,
                           load_argument(c, entry, info->arguments[i], LLVMTypeOf(parameter)));
  }
  move_body(c, kernel, entry);
  LLVMDeleteFunction(kernel);
  /* The prefix keeps a kernel called "sin" apart from the function that it may come to import. */
  char symbol[256];
  snprintf(symbol, sizeof symbol, "kernel.%s", info->name);
  LLVMSetValueName2(entry, symbol, strlen(symbol));
  return entry;
}

/* Nothing links against a module, so its constants can be addressed directly. */
static void hide_globals(Compilation *c) {
  for (LLVMValueRef global = LLVMGetFirstGlobal(c->module); global;
       global = LLVMGetNextGlobal(global)) {
    if (!LLVMIsDeclaration(global))
      LLVMSetLinkage(global, LLVMInternalLinkage);
    else if (LLVMGetFirstUse(global))
      COMPILE_FAIL(c, "the device has no variable %s", ir_name(global));
  }
}

void entries_create(Compilation *c) {
  hide_globals(c);
  inline_helpers(c);
  for (LLVMValueRef function = LLVMGetFirstFunction(c->module); function;
       function = LLVMGetNextFunction(function))
    if (is_kernel(function) && !LLVMIsDeclaration(function))
      ARENA_PUSH(&c->arena, c->entries, c->kernel_count, function);
  if (c->kernel_count == 0) COMPILE_FAIL(c, "the module has no kernel");
  c->kernels = arena_allocate(&c->arena, c->kernel_count, sizeof *c->kernels);
  for (uint32_t i = 0; i < c->kernel_count; i++) {
    c->kernels[i] = describe(c, c->entries[i]);
    c->entries[i] = create_entry(c, c->entries[i], &c->kernels[i]);
  }
}
