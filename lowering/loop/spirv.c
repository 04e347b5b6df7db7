/* Hands a kernel to the LLVM plug-in, which is opened only when the first one must be compiled. */
#include "lowering/loop/spirv.h"

#include "lowering/loop/instruction.h"
#include "support/plugin.h"

#include <stdatomic.h>

/* Threads that race here all get the same address, and a failure is tried again the next time. */
static SpirvWriter *open_writer(void) {
  static SpirvWriter *_Atomic opened;
  SpirvWriter *writer = atomic_load(&opened);
  if (writer) return writer;
  writer = (SpirvWriter *)plugin_open("liblazytensor_llvm.so", "lazytensor_write_spirv");
  if (writer) atomic_store(&opened, writer);
  return writer;
}

lt_status loop_to_spirv(const LoopBuilder *b, const char *entry_point, Text *spirv, Text *llvm_ir) {
  if (b->scope != NO_SCOPE)
    return error_set(LT_ERROR_COMPILE, "malformed kernel: instruction %d never ends", b->scope);
  SpirvWriter *writer = open_writer();
  if (!writer) return error_prefix("compiling a new kernel needs the LLVM plug-in");
  char message[ERROR_MESSAGE_CAPACITY];
  lt_status status = writer(b, entry_point, spirv, llvm_ir, message);
  return status == LT_OK ? LT_OK : error_set(status, "%s", message);
}
