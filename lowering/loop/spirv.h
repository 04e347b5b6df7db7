/* The one function that the LLVM plug-in exports. The library and its plug-in are built together,
 * so this is no stable interface. */
#pragma once

#include "lowering/loop/builder.h"
#include "support/error.h"

/* As loop_to_spirv. The plug-in has its own copy of the thread's error, hence `message`. */
typedef lt_status SpirvWriter(const LoopBuilder *b, const char *entry_point, Text *spirv,
                              Text *llvm_ir, char message[ERROR_MESSAGE_CAPACITY]);

__attribute__((visibility("default"))) SpirvWriter lazytensor_write_spirv;
