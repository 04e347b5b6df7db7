/* SPIRV-LLVM-Translator behind a C interface.
 *
 * The translator ends the process on input that it does not like, so both directions check their
 * input first. Threads may translate at once, each in a context of its own. */
#pragma once

#include <llvm-c/Core.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "support/error.h"
#include "support/text.h"

/* A context that the translator can work in, where pointers may be typed. A diagnostic sets the
 * thread's error instead of printing. Free it with LLVMContextDispose. */
LLVMContextRef translator_create_context(void);
/* The same with opaque pointers, in which the translator may not work. */
LLVMContextRef translator_create_opaque_context(void);

/* Appends SPIR-V of version 1.2 or lower. The module must have a spir64 triple, and is good for
 * nothing but disposal afterwards. */
lt_status translator_write_spirv(LLVMModuleRef module, Text *spirv);

/* Built-ins come back as calls to mangled __spirv_* functions. `spirv` may be any bytes. */
lt_status translator_read_spirv(LLVMContextRef context, const void *spirv, size_t bytes,
                                LLVMModuleRef *module);

#ifdef __cplusplus
}
#endif
