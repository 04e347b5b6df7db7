/* All that differs between the versions of LLVM. No other file asks for the version. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <stdbool.h>

/* From 18 on, the plain name ends the process if a second round would have changed anything. */
#if LLVM_VERSION_MAJOR >= 18
#define LLVM_INSTCOMBINE_PASS "instcombine<no-verify-fixpoint>"
#else
#define LLVM_INSTCOMBINE_PASS "instcombine"
#endif

/* Whether x86 code that is short of registers broadcasts a constant again. 15 spills the vector. */
#define LLVM_REPEATS_BROADCASTS (LLVM_VERSION_MAJOR >= 17)

/* Up to 16, the translator works with typed pointers. All other contexts have opaque ones. */
LLVMContextRef llvm_create_context(bool is_for_translator);

/* `name` is that of an attribute with no value, as LLVM 15 spells it. */
void llvm_add_function_attribute(LLVMValueRef function, const char *name);

/* Takes the name and the operands that the intrinsic has in LLVM 15. `types` are those on which it
 * is overloaded. Returns NULL if there is none like it. */
LLVMValueRef llvm_call_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                 LLVMTypeRef *types, size_t type_count, LLVMValueRef *operands,
                                 unsigned count);

/* Makes a function an entry of PTX, for groups of `size`, or if that is zeros of `most_items`. */
void llvm_make_ptx_kernel(LLVMValueRef function, const uint32_t size[3], uint32_t most_items);
