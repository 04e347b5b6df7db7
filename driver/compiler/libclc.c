/* Links in the functions of libclc, the LLVM project's OpenCL library, that a module calls. */
#include "driver/compiler/ir.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

#ifdef LIBCLC_BITCODE
#define INCLUDE_BITCODE ".incbin \"" LIBCLC_BITCODE "\"\n"
#else
#define INCLUDE_BITCODE ""
#endif

__asm__(".pushsection .rodata\n.balign 8\nlibclc_begin:\n" INCLUDE_BITCODE
        "libclc_end:\n.popsection");
extern const char libclc_begin[] __attribute__((visibility("hidden")));
extern const char libclc_end[] __attribute__((visibility("hidden")));

static LLVMValueRef first_import(const Compilation *c) {
  LLVMValueRef function = LLVMGetFirstFunction(c->module);
  while (function && (LLVMGetIntrinsicID(function) || !LLVMIsDeclaration(function) ||
                      !LLVMGetFirstUse(function) || strstr(ir_name(function), "__spirv_")))
    function = LLVMGetNextFunction(function);
  return function;
}

/* With this linkage, the linker reads and copies only what is used. */
static void adopt(Compilation *c, LLVMModuleRef library) {
  LLVMSetTarget(library, LLVMGetTarget(c->module));
  LLVMSetModuleDataLayout(library, c->layout);
  for (LLVMValueRef at = LLVMGetFirstFunction(library); at; at = LLVMGetNextFunction(at))
    if (!LLVMIsDeclaration(at)) LLVMSetLinkage(at, LLVMLinkOnceODRLinkage);
  for (LLVMValueRef at = LLVMGetFirstGlobal(library); at; at = LLVMGetNextGlobal(at))
    LLVMSetLinkage(at, LLVMLinkOnceODRLinkage);
}

void libclc_link(Compilation *c) {
  static const char features[] = "target-features";
  LLVMValueRef wanted = first_import(c);
  size_t bytes = (uintptr_t)libclc_end - (uintptr_t)libclc_begin;
  if (!wanted) return;
  if (bytes == 0) COMPILE_FAIL(c, "%s needs libclc, and this build has none", ir_name(wanted));
  LLVMModuleRef library;
  if (LLVMGetBitcodeModuleInContext2(
          c->context, LLVMCreateMemoryBufferWithMemoryRange(libclc_begin, bytes, "", false),
          &library))
    COMPILE_FAIL(c, "cannot read libclc: %s", error_message());
  adopt(c, library);
  if (LLVMLinkModules2(c->module, library))
    COMPILE_FAIL(c, "cannot link libclc: %s", error_message());
  if (first_import(c)) COMPILE_FAIL(c, "libclc has no %s", ir_name(first_import(c)));
  for (LLVMValueRef at = LLVMGetFirstFunction(c->module); at; at = LLVMGetNextFunction(at))
    LLVMRemoveStringAttributeAtIndex(at, LLVMAttributeFunctionIndex, features, strlen(features));
  for (LLVMValueRef at = LLVMGetFirstGlobal(c->module); at; at = LLVMGetNextGlobal(at))
    if (!LLVMIsDeclaration(at)) LLVMSetLinkage(at, LLVMInternalLinkage);
  kernels_inline_helpers(c);
}
