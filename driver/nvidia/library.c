/* Opens NVIDIA's driver library, and translates its errors. */
#include "driver/nvidia/library.h"

#include "support/integers.h"

#include <dlfcn.h>

/* The first with the graph calls that we use. It came with display driver 525. */
enum { OLDEST_VERSION = 12000 };

CudaLibrary cuda;

/* Returns the name of the first function that is missing, or NULL. */
static const char *find_functions(void *library) {
#define DESCRIBE(name, version, parameters) {"cu" #name #version, offsetof(CudaLibrary, name)},
  static const struct {
    const char *symbol;
    size_t offset;
  } functions[] = {CUDA_FUNCTIONS(DESCRIBE)};
  for (size_t i = 0; i < COUNT_OF(functions); i++) {
    void *address = dlsym(library, functions[i].symbol);
    if (!address) return functions[i].symbol;
    memcpy((char *)&cuda + functions[i].offset, &address, sizeof address);
  }
  return NULL;
}

bool nvidia_library_open(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    error_set(LT_ERROR_DEVICE, "NVIDIA's driver is not installed: %s", dlerror());
    return false;
  }
  const char *missing = find_functions(library);
  if (cuda.DriverGetVersion && cuda.DriverGetVersion(&cuda.version) == NV_SUCCESS &&
      cuda.version < OLDEST_VERSION)
    error_set(LT_ERROR_DEVICE, "NVIDIA's driver is too old: it has CUDA %d.%d, and %d.0 is needed",
              cuda.version / 1000, cuda.version % 1000 / 10, OLDEST_VERSION / 1000);
  else if (missing)
    error_set(LT_ERROR_DEVICE, "NVIDIA's driver has no %s", missing);
  else
    return CUDA_CALL(Init, 0) == ZE_RESULT_SUCCESS;
  return false;
}

static ze_result_t translate(CudaResult result) {
  /* After any of the kernel faults in this range, every call in the context fails. */
  if (result >= NV_HARDWARE_STACK_ERROR && result <= NV_LAUNCH_FAILED)
    return ZE_RESULT_ERROR_DEVICE_LOST;
  switch (result) {
  case NV_OUT_OF_MEMORY: return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  case NV_INVALID_IMAGE:
  case NV_NO_BINARY_FOR_GPU: return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
  case NV_INVALID_PTX:
  case NV_UNSUPPORTED_PTX_VERSION: return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  case NV_DEINITIALIZED:
  case NV_ECC_UNCORRECTABLE:
  case NV_ILLEGAL_ADDRESS:
  case NV_LAUNCH_TIMEOUT:
  case NV_CONTEXT_IS_DESTROYED:
  case NV_ASSERT: return ZE_RESULT_ERROR_DEVICE_LOST;
  default: return ZE_RESULT_ERROR_UNKNOWN;
  }
}

ze_result_t nvidia_failure(CudaResult result, const char *function) {
  const char *name = NULL;
  if (result == NV_NOT_READY) return ZE_RESULT_NOT_READY;
  cuda.GetErrorName(result, &name);
  return driver_fail(translate(result), "%s failed with %s (%u)", function,
                     name ? name : "an unknown error", result);
}
