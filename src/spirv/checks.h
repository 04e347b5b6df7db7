/* Refuses, with a message, the input on which the translator would end the process. */
#pragma once

#include "support/error.h"

#include <llvm-c/Core.h>

lt_status checks_llvm_module(LLVMModuleRef module);
lt_status checks_spirv_module(const uint32_t *words, size_t count);
