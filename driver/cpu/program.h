/* Maps code for the host's processor.
 *
 * In a native binary it is a count of imports, their names, and a position-independent image. The
 * image begins with a slot for the address of each import. */
#pragma once

#include "driver/compiler/compiler.h"
#include "driver/cpu/work_item.h"

ze_result_t cpu_program_load(Module *module);
void cpu_program_unload(Module *module);

static inline KernelEntry cpu_program_entry(const Launch *launch) {
  return (KernelEntry)((char *)launch->module->native + launch->kernel->entry);
}
