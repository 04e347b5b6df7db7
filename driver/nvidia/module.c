/* Has NVIDIA's driver turn our PTX into machine code, and loads that. */
#include "driver/nvidia/module.h"

#include "driver/compiler/compiler.h"
#include "driver/nvidia/stream.h"
#include "support/memory.h"

#include <stdio.h>

static ze_result_t link_ptx(CudaLinker linker, const Text *ptx, Text *cubin) {
  void *code;
  size_t bytes;
  ze_result_t result = CUDA_CALL(LinkAddData, linker, NV_INPUT_PTX, ptx->data, ptx->length + 1,
                                 "kernel", 0, NULL, NULL);
  if (result == ZE_RESULT_SUCCESS) result = CUDA_CALL(LinkComplete, linker, &code, &bytes);
  if (result == ZE_RESULT_SUCCESS) text_append(cubin, code, bytes);
  return result;
}

static ze_result_t assemble(const Text *ptx, Text *cubin) {
  char complaint[ERROR_MESSAGE_CAPACITY] = "";
  unsigned options[] = {NV_ERROR_LOG, NV_ERROR_LOG_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA takes a number in the place of a pointer
  void *values[] = {complaint, (void *)(sizeof complaint - 1)};
  CudaLinker linker;
  ze_result_t result = CUDA_CALL(LinkCreate, 2, options, values, &linker);
  if (result != ZE_RESULT_SUCCESS) return result;
  result = link_ptx(linker, ptx, cubin);
  cuda.LinkDestroy(linker);
  return result != ZE_RESULT_SUCCESS && complaint[0]
             ? driver_fail(result, "%s: %s", error_message(), complaint)
             : result;
}

ze_result_t nvidia_module_compile(const Device *device, Bytes spirv, BuildOptions options,
                                  Text *body, Text *log) {
  CompileRequest request = {
      .spirv = spirv, .options = options, .kind = CODE_PTX, .has_float64 = true};
  Text ptx = {0};
  ze_result_t result = compiler_run(&request, body, &ptx);
  if (ptx.failed) result = ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (result == ZE_RESULT_SUCCESS) result = nvidia_enter(device);
  if (result == ZE_RESULT_SUCCESS) result = nvidia_leave(NULL, assemble(&ptx, body));
  if (options.wants_assembly) text_append(log, ptx.data, ptx.length);
  text_free(&ptx);
  return result;
}

/* `image` is a copy of the code: aligned, as CUDA reads it in place, and ended, as PTX must be. */
static ze_result_t load_image(const Binary *binary, const char *image, NvidiaModule *loaded) {
  ze_result_t result = CUDA_CALL(ModuleLoadData, &loaded->handle, image);
  if (result != ZE_RESULT_SUCCESS) return result;
  for (uint32_t i = 0; i < binary->kernel_count && result == ZE_RESULT_SUCCESS; i++) {
    char name[32];
    snprintf(name, sizeof name, ENTRY_PREFIX "%u", i);
    result =
        binary->kernels[i].entry == i
            ? CUDA_CALL(ModuleGetFunction, &loaded->functions[i], loaded->handle, name)
            : driver_fail(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, "the kernels are misnumbered");
  }
  if (result != ZE_RESULT_SUCCESS) cuda.ModuleUnload(loaded->handle);
  return result;
}

ze_result_t nvidia_module_load(Module *module) {
  const Binary *binary = &module->binary;
  Text image = {0};
  text_append(&image, binary->code.data, binary->code.size);
  module->native =
      memory_allocate(sizeof(NvidiaModule) + binary->kernel_count * sizeof(CudaFunction));
  ze_result_t result = module->native && !image.failed ? nvidia_enter(module->device)
                                                       : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  if (result == ZE_RESULT_SUCCESS)
    result = nvidia_leave(module->context, load_image(binary, image.data, module->native));
  if (result != ZE_RESULT_SUCCESS) memory_free(module->native);
  text_free(&image);
  return result;
}

void nvidia_module_unload(Module *module) {
  NvidiaModule *loaded = module->native;
  if (nvidia_enter(module->device) == ZE_RESULT_SUCCESS) {
    nvidia_forget_module(module);
    cuda.ModuleUnload(loaded->handle);
    nvidia_leave(NULL, ZE_RESULT_SUCCESS);
  }
  memory_free(loaded);
}
