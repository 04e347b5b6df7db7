/* Finds a module's kernels, describes them, and makes each self-contained. */
#include "driver/compiler/ir.h"
#include "driver/nvidia/limits.h"

static bool is_kernel(LLVMValueRef function) {
  return LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv;
}

static bool is_entry(LLVMValueRef function) {
  return strncmp(ir_name(function), ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
}

static bool is_helper(LLVMValueRef function) {
  return !LLVMIsDeclaration(function) && !is_kernel(function) && !is_entry(function);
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

void kernels_inline_helpers(Compilation *c) {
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

/* Leaves the numbers as they are if the kernel has no such metadata. */
static void read_numbers(Compilation *c, LLVMValueRef kernel, const char *key, uint32_t *numbers,
                         unsigned number_count) {
  unsigned kind = LLVMGetMDKindIDInContext(c->context, key, strlen(key));
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
  for (unsigned i = 0; i < count; i++) {
    if (LLVMValueMetadataEntriesGetKind(entries, i) != kind) continue;
    LLVMValueRef node =
        LLVMMetadataAsValue(c->context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    for (unsigned k = 0; k < number_count; k++)
      numbers[k] = (uint32_t)LLVMConstIntGetZExtValue(LLVMGetOperand(node, k));
  }
  LLVMDisposeValueMetadataEntries(entries);
}

/* The widest that the device has, unless the kernel requires another. */
static uint32_t choose_subgroup_size(Compilation *c, LLVMValueRef kernel) {
  static const uint32_t offers[] = {
      [CODE_CPU] = 1, [CODE_STRICT] = 8 | 16 | 32, [CODE_PTX] = NVIDIA_WARP_SIZE};
  uint32_t offered = offers[c->request->kind], size = 1U << (31 - __builtin_clz(offered));
  read_numbers(c, kernel, "intel_reqd_sub_group_size", &size, 1);
  if (__builtin_popcount(size) != 1 || !(size & offered))
    COMPILE_FAIL(c, "the device has no sub-groups of %u, which kernel %s requires", size,
                 ir_name(kernel));
  return size;
}

static KernelInfo describe(Compilation *c, LLVMValueRef kernel) {
  const char *name = ir_name(kernel);
  KernelInfo info = {.name = arena_copy(&c->arena, name, strlen(name) + 1, 1),
                     .argument_count = LLVMCountParams(kernel)};
  if (LLVMGetFirstUse(kernel)) COMPILE_FAIL(c, "kernel %s is called by another", name);
  read_numbers(c, kernel, "reqd_work_group_size", info.required_group_size, 3);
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

void kernels_find(Compilation *c) {
  hide_globals(c);
  kernels_inline_helpers(c);
  for (LLVMValueRef function = LLVMGetFirstFunction(c->module); function;
       function = LLVMGetNextFunction(function))
    if (is_kernel(function) && !LLVMIsDeclaration(function))
      ARENA_PUSH(&c->arena, c->entries, c->kernel_count, function);
  if (c->kernel_count == 0) COMPILE_FAIL(c, "the module has no kernel");
  c->kernels = arena_allocate(&c->arena, c->kernel_count, sizeof *c->kernels);
  c->subgroup_sizes = arena_allocate(&c->arena, c->kernel_count, sizeof *c->subgroup_sizes);
  for (uint32_t i = 0; i < c->kernel_count; i++) {
    c->kernels[i] = describe(c, c->entries[i]);
    c->subgroup_sizes[i] = choose_subgroup_size(c, c->entries[i]);
  }
}
