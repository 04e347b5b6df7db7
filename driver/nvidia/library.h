/* NVIDIA's driver library, and what its errors mean to Level Zero. */
#pragma once

#include "driver/driver.h"
#include "driver/nvidia/cuda_api.h"

typedef struct CudaLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators
#define CUDA_DECLARE_FUNCTION(name, version, parameters) CudaResult(*name) parameters;
  CUDA_FUNCTIONS(CUDA_DECLARE_FUNCTION)
  int version; /* 12040 for CUDA 12.4 */
} CudaLibrary;

extern CudaLibrary cuda;

/* Opens and initialises it. On failure it sets the thread's error. */
bool nvidia_library_open(void);

/* Sets the thread's error for a failed call. */
ze_result_t nvidia_failure(CudaResult result, const char *function);

static inline ze_result_t nvidia_result(CudaResult result, const char *function) {
  return result == NV_SUCCESS ? ZE_RESULT_SUCCESS : nvidia_failure(result, function);
}

/* Calls cu<name>, and yields a ze_result_t. */
#define CUDA_CALL(name, ...) nvidia_result(cuda.name(__VA_ARGS__), "cu" #name)
