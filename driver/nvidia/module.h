/* Modules of an NVIDIA GPU. The code in a native binary is a cubin. */
#pragma once

#include "driver/nvidia/gpu.h"

/* What Module.native points to. */
typedef struct NvidiaModule {
  CudaModule handle;
  CudaFunction functions[]; /* by KernelInfo.entry */
} NvidiaModule;

ze_result_t nvidia_module_compile(const Device *device, Bytes spirv, BuildOptions options,
                                  Text *body, Text *log);
ze_result_t nvidia_module_load(Module *module);
void nvidia_module_unload(Module *module);
