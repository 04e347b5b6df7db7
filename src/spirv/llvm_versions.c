/* All that differs between the versions of LLVM. */
#include "spirv/llvm_versions.h"

#include "support/integers.h"

#include <stdio.h>
#include <string.h>

enum { MOST_OPERANDS = 8 };

static LLVMContextRef context_of(LLVMValueRef value) {
  return LLVMGetTypeContext(LLVMTypeOf(value));
}

static LLVMAttributeRef attribute(LLVMContextRef context, const char *name, uint64_t value) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return LLVMCreateEnumAttribute(context, kind, value);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

LLVMContextRef llvm_create_context(bool is_for_translator) {
  LLVMContextRef context = LLVMContextCreate();
#if LLVM_VERSION_MAJOR < 17
  LLVMContextSetOpaquePointers(context, !is_for_translator);
#else
  (void)is_for_translator;
#endif
  return context;
}

void llvm_add_function_attribute(LLVMValueRef function, const char *name) {
  /* The value of "memory" is a set of effects, so 0 is none. */
  if (LLVM_VERSION_MAJOR >= 16 && strcmp(name, "readnone") == 0) name = "memory";
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          attribute(context_of(function), name, 0));
}

static LLVMValueRef call_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                   LLVMTypeRef *types, size_t type_count, LLVMValueRef *operands,
                                   unsigned count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  if (!id) return NULL;
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(module, id, types, type_count);
  if (LLVMCountParams(function) != count) return NULL;
  /* The dot products' vectors of i32 become vectors of bfloat in 16, and of i8 in 22. */
  for (unsigned i = 0; i < count && starts_with(name, "llvm.x86."); i++)
    operands[i] = LLVMBuildBitCast(builder, operands[i], LLVMTypeOf(LLVMGetParam(function, i)), "");
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, operands, count, "");
}

LLVMValueRef llvm_call_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                 LLVMTypeRef *types, size_t type_count, LLVMValueRef *operands,
                                 unsigned count) {
  LLVMValueRef given[MOST_OPERANDS] = {0};
  if (count > MOST_OPERANDS) return NULL;
  for (unsigned i = 0; i < count; i++)
    given[i] = operands[i];

  if (LLVM_VERSION_MAJOR >= 21 && strcmp(name, "llvm.nvvm.barrier0") == 0) {
    given[0] = LLVMConstNull(LLVMInt32TypeInContext(LLVMGetModuleContext(module)));
    return call_intrinsic(builder, module, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, 0, given,
                          1);
  }
  /* The operand after the pointer was its alignment, which is now an attribute of it. */
  if (LLVM_VERSION_MAJOR >= 22 && starts_with(name, "llvm.masked.")) {
    unsigned pointer = LLVMTypeOf(given[0]) == types[0];
    LLVMAttributeRef alignment =
        attribute(context_of(given[0]), "align", LLVMConstIntGetZExtValue(given[pointer + 1]));
    for (unsigned i = pointer + 1; i + 1 < count; i++)
      given[i] = given[i + 1];
    LLVMValueRef call = call_intrinsic(builder, module, name, types, type_count, given, count - 1);
    if (call) LLVMAddCallSiteAttribute(call, pointer + 1, alignment);
    return call;
  }
  return call_intrinsic(builder, module, name, types, type_count, given, count);
}

#if LLVM_VERSION_MAJOR >= 21

void llvm_make_ptx_kernel(LLVMValueRef function, const uint32_t size[3], uint32_t most_items) {
  char text[48];
  if (size[0])
    snprintf(text, sizeof text, "%u,%u,%u", size[0], size[1], size[2]);
  else
    snprintf(text, sizeof text, "%u", most_items);
  LLVMAddTargetDependentFunctionAttr(function, size[0] ? "nvvm.reqntid" : "nvvm.maxntid", text);
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
}

#else

static void annotate(LLVMValueRef function, const char *key, uint32_t value) {
  LLVMContextRef context = context_of(function);
  LLVMValueRef fields[] = {function, LLVMMDStringInContext(context, key, strlen(key)),
                           LLVMConstInt(LLVMInt32TypeInContext(context), value, false)};
  LLVMAddNamedMetadataOperand(LLVMGetGlobalParent(function), "nvvm.annotations",
                              LLVMMDNodeInContext(context, fields, COUNT_OF(fields)));
}

void llvm_make_ptx_kernel(LLVMValueRef function, const uint32_t size[3], uint32_t most_items) {
  static const char *const keys[] = {"reqntidx", "reqntidy", "reqntidz"};
  if (size[0] == 0) annotate(function, "maxntidx", most_items);
  for (int axis = 0; axis < 3 && size[0]; axis++)
    annotate(function, keys[axis], size[axis]);
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
}

#endif
