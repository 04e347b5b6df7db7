/* Refuses, with a message, the input on which the translator would end the process. */
#include "spirv/checks.h"

#include "support/integers.h"

#include <llvm-c/Analysis.h>
#include <spirv-tools/libspirv.h>
#include <spirv/unified1/spirv.h>
#include <stdbool.h>
#include <string.h>

static const char *const translatable_intrinsics[] = {
    "abs",       "bitreverse", "ceil",    "copysign", "cos",       "ctlz",    "ctpop",    "cttz",
    "exp",       "exp2",       "fabs",    "floor",    "fma",       "fmuladd", "lifetime", "log",
    "log10",     "log2",       "maximum", "maxnum",   "memcpy",    "memset",  "minimum",  "minnum",
    "nearbyint", "pow",        "rint",    "round",    "roundeven", "sin",     "smax",     "smin",
    "sqrt",      "trunc",      "umax",    "umin"};

static bool is_translatable_intrinsic(const char *name) {
  const char *stem = name + strlen("llvm.");
  size_t length = strcspn(stem, ".");
  for (size_t i = 0; i < COUNT_OF(translatable_intrinsics); i++)
    if (strlen(translatable_intrinsics[i]) == length &&
        strncmp(translatable_intrinsics[i], stem, length) == 0)
      return true;
  return false;
}

static bool is_translatable_type(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind: {
    unsigned bits = LLVMGetIntTypeWidth(type);
    return bits == 1 || bits == 8 || bits == 16 || bits == 32 || bits == 64;
  }
  case LLVMVectorTypeKind: {
    unsigned lanes = LLVMGetVectorSize(type);
    LLVMTypeRef element = LLVMGetElementType(type);
    return (lanes == 2 || lanes == 3 || lanes == 4 || lanes == 8 || lanes == 16) &&
           LLVMGetTypeKind(element) != LLVMPointerTypeKind && is_translatable_type(element);
  }
  case LLVMBFloatTypeKind:
  case LLVMX86_FP80TypeKind:
  case LLVMFP128TypeKind: return false;
  default: return true;
  }
}

static lt_status check_function(LLVMValueRef function) {
  size_t length;
  const char *name = LLVMGetValueName2(function, &length);
  if (LLVMGetIntrinsicID(function) && !is_translatable_intrinsic(name))
    return error_set(LT_ERROR_COMPILE, "SPIR-V has nothing for %s", name);
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef value = LLVMGetFirstInstruction(block); value;
         value = LLVMGetNextInstruction(value)) {
      if (is_translatable_type(LLVMTypeOf(value)) && !LLVMIsAFreezeInst(value)) continue;
      char *text = LLVMPrintValueToString(value);
      error_set(LT_ERROR_COMPILE, "SPIR-V has nothing for %s", text);
      LLVMDisposeMessage(text);
      return LT_ERROR_COMPILE;
    }
  return LT_OK;
}

lt_status checks_llvm_module(LLVMModuleRef module) {
  char *message = NULL;
  lt_status status = LT_OK;
  if (strncmp(LLVMGetTarget(module), "spir64-", strlen("spir64-")) != 0)
    status = error_set(LT_ERROR_COMPILE, "the module's triple is not spir64");
  else if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
    status = error_set(LT_ERROR_COMPILE, "invalid LLVM IR: %s", message);
  LLVMDisposeMessage(message);
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function && status == LT_OK;
       function = LLVMGetNextFunction(function))
    status = check_function(function);
  return status;
}

enum { SPIRV_HEADER_WORDS = 5 };

static const SpvCapability known_capabilities[] = {SpvCapabilityAddresses,
                                                   SpvCapabilityLinkage,
                                                   SpvCapabilityKernel,
                                                   SpvCapabilityVector16,
                                                   SpvCapabilityFloat16Buffer,
                                                   SpvCapabilityFloat16,
                                                   SpvCapabilityFloat64,
                                                   SpvCapabilityInt64,
                                                   SpvCapabilityInt64Atomics,
                                                   SpvCapabilityGroups,
                                                   SpvCapabilityInt16,
                                                   SpvCapabilityGenericPointer,
                                                   SpvCapabilityInt8,
                                                   SpvCapabilitySubgroupDispatch,
                                                   SpvCapabilitySubgroupShuffleINTEL};

static lt_status check_declaration(uint32_t opcode, const uint32_t *operands) {
  if (opcode == SpvOpExtension && strcmp((const char *)operands, "SPV_INTEL_subgroups") != 0)
    return error_set(LT_ERROR_COMPILE, "unsupported SPIR-V extension %s", (const char *)operands);
  if (opcode == SpvOpExtInstImport && strcmp((const char *)(operands + 1), "OpenCL.std") != 0)
    return error_set(LT_ERROR_COMPILE, "the only SPIR-V instruction set is OpenCL.std");
  if (opcode == SpvOpMemoryModel && operands[0] != SpvAddressingModelPhysical64)
    return error_set(LT_ERROR_COMPILE, "the SPIR-V addressing model must be Physical64");
  if (opcode != SpvOpCapability) return LT_OK;
  for (size_t i = 0; i < COUNT_OF(known_capabilities); i++)
    if (known_capabilities[i] == operands[0]) return LT_OK;
  return error_set(LT_ERROR_COMPILE, "unsupported SPIR-V capability %u", operands[0]);
}

static lt_status validate(const uint32_t *words, size_t count) {
  spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_2);
  spv_validator_options options = spvValidatorOptionsCreate();
  spv_const_binary_t binary = {words, count};
  spv_diagnostic diagnostic = NULL;
  lt_status status = LT_OK;
  /* Naming every id for the sake of messages would double the time taken. */
  spvValidatorOptionsSetFriendlyNames(options, false);
  /* A device limits the bytes of a kernel's arguments, and not their number. */
  spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_function_args, UINT16_MAX);
  if (spvValidateWithOptions(context, options, &binary, &diagnostic) != SPV_SUCCESS)
    status = error_set(LT_ERROR_COMPILE, "invalid SPIR-V: %s", diagnostic ? diagnostic->error : "");
  spvDiagnosticDestroy(diagnostic);
  spvValidatorOptionsDestroy(options);
  spvContextDestroy(context);
  return status;
}

lt_status checks_spirv_module(const uint32_t *words, size_t count) {
  if (count < SPIRV_HEADER_WORDS || words[0] != SpvMagicNumber)
    return error_set(LT_ERROR_COMPILE, "invalid SPIR-V: it does not begin with a SPIR-V header");
  lt_status status = validate(words, count);
  for (size_t at = SPIRV_HEADER_WORDS; at < count && status == LT_OK;
       at += words[at] >> SpvWordCountShift)
    status = check_declaration(words[at] & SpvOpCodeMask, words + at + 1);
  return status;
}
