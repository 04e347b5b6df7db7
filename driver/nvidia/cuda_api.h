/* The part of the CUDA driver API that we call, declared here so that no toolkit is needed.
 * A test compares every line with the toolkit's cuda.h. */
#pragma once

#include <stddef.h>

typedef unsigned CudaResult;
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUstream_st *CudaStream;
typedef struct CUevent_st *CudaEvent;
typedef struct CUlinkState_st *CudaLinker;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUgraph_st *CudaGraph;
typedef struct CUgraphNode_st *CudaNode;
typedef struct CUgraphExec_st *CudaExecutable;

/* What an opaque CudaNodeParameters points to. */
typedef struct CudaLaunch {
  CudaFunction function;
  unsigned grid[3], block[3], shared_bytes;
  void **arguments, **extra;
  void *kernel;
  CudaContext context;
} CudaLaunch;
typedef const struct CUDA_KERNEL_NODE_PARAMS_v2_st *CudaNodeParameters;

/* X(our name without NV_, the toolkit's name, the value) */
#define CUDA_CONSTANTS(X)                                                                          \
  X(SUCCESS, CUDA_SUCCESS, 0)                                                                      \
  X(OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                    \
  X(DEINITIALIZED, CUDA_ERROR_DEINITIALIZED, 4)                                                    \
  X(INVALID_IMAGE, CUDA_ERROR_INVALID_IMAGE, 200)                                                  \
  X(NO_BINARY_FOR_GPU, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                          \
  X(ECC_UNCORRECTABLE, CUDA_ERROR_ECC_UNCORRECTABLE, 214)                                          \
  X(INVALID_PTX, CUDA_ERROR_INVALID_PTX, 218)                                                      \
  X(UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                              \
  X(NOT_READY, CUDA_ERROR_NOT_READY, 600)                                                          \
  X(ILLEGAL_ADDRESS, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                              \
  X(LAUNCH_TIMEOUT, CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                \
  X(CONTEXT_IS_DESTROYED, CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                                    \
  X(ASSERT, CUDA_ERROR_ASSERT, 710)                                                                \
  X(HARDWARE_STACK_ERROR, CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                    \
  X(LAUNCH_FAILED, CUDA_ERROR_LAUNCH_FAILED, 719)                                                  \
  X(MAX_BLOCK_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                           \
  X(MAX_BLOCK_Y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                           \
  X(MAX_BLOCK_Z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                           \
  X(MAX_GRID_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                             \
  X(MAX_GRID_Y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                             \
  X(MAX_GRID_Z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                             \
  X(SHARED_BYTES, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)                              \
  X(MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                 \
  X(L2_BYTES, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)                                               \
  X(CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                            \
  X(CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                            \
  X(HOST_PORTABLE, CU_MEMHOSTALLOC_PORTABLE, 1)                                                    \
  X(HOST_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                     \
  X(ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL, 1)                                                        \
  X(BLOCKING_STREAM, CU_STREAM_DEFAULT, 0)                                                         \
  X(TIMED_EVENT, CU_EVENT_DEFAULT, 0)                                                              \
  X(UNTIMED_EVENT, CU_EVENT_DISABLE_TIMING, 2)                                                     \
  X(INPUT_PTX, CU_JIT_INPUT_PTX, 1)                                                                \
  X(ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER, 5)                                                         \
  X(ERROR_LOG_BYTES, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)

#define CUDA_DECLARE_CONSTANT(name, theirs, value) NV_##name = (value),
enum { CUDA_CONSTANTS(CUDA_DECLARE_CONSTANT) };

/* X(the name without "cu", the version that its symbol ends in, the parameters) */
#define CUDA_FUNCTIONS(X)                                                                          \
  X(DriverGetVersion, , (int *))                                                                   \
  X(GetErrorName, , (CudaResult, const char **))                                                   \
  X(Init, , (unsigned))                                                                            \
  X(DeviceGetCount, , (int *))                                                                     \
  X(DeviceGet, , (int *, int))                                                                     \
  X(DeviceGetName, , (char *, int, int))                                                           \
  X(DeviceGetAttribute, , (int *, unsigned, int))                                                  \
  X(DeviceTotalMem, _v2, (size_t *, int))                                                          \
  X(DevicePrimaryCtxRetain, , (CudaContext *, int))                                                \
  X(CtxPushCurrent, _v2, (CudaContext))                                                            \
  X(CtxPopCurrent, _v2, (CudaContext *))                                                           \
  X(CtxSynchronize, , (void))                                                                      \
  X(MemAlloc, _v2, (CudaAddress *, size_t))                                                        \
  X(MemAllocManaged, , (CudaAddress *, size_t, unsigned))                                          \
  X(MemHostAlloc, , (void **, size_t, unsigned))                                                   \
  X(MemFree, _v2, (CudaAddress))                                                                   \
  X(MemFreeHost, , (void *))                                                                       \
  X(MemcpyAsync, , (CudaAddress, CudaAddress, size_t, CudaStream))                                 \
  X(StreamCreate, , (CudaStream *, unsigned))                                                      \
  X(StreamDestroy, _v2, (CudaStream))                                                              \
  X(StreamQuery, , (CudaStream))                                                                   \
  X(StreamSynchronize, , (CudaStream))                                                             \
  X(StreamWaitEvent, , (CudaStream, CudaEvent, unsigned))                                          \
  X(EventCreate, , (CudaEvent *, unsigned))                                                        \
  X(EventDestroy, _v2, (CudaEvent))                                                                \
  X(EventRecord, , (CudaEvent, CudaStream))                                                        \
  X(EventQuery, , (CudaEvent))                                                                     \
  X(EventElapsedTime, , (float *, CudaEvent, CudaEvent))                                           \
  X(LinkCreate, _v2, (unsigned, unsigned *, void **, CudaLinker *))                                \
  X(LinkAddData, _v2,                                                                              \
    (CudaLinker, unsigned, void *, size_t, const char *, unsigned, unsigned *, void **))           \
  X(LinkComplete, , (CudaLinker, void **, size_t *))                                               \
  X(LinkDestroy, , (CudaLinker))                                                                   \
  X(ModuleLoadData, , (CudaModule *, const void *))                                                \
  X(ModuleUnload, , (CudaModule))                                                                  \
  X(ModuleGetFunction, , (CudaFunction *, CudaModule, const char *))                               \
  X(LaunchKernel, ,                                                                                \
    (CudaFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,           \
     CudaStream, void **, void **))                                                                \
  X(GraphCreate, , (CudaGraph *, unsigned))                                                        \
  X(GraphDestroy, , (CudaGraph))                                                                   \
  X(GraphAddKernelNode, _v2,                                                                       \
    (CudaNode *, CudaGraph, const CudaNode *, size_t, CudaNodeParameters))                         \
  X(GraphInstantiateWithFlags, , (CudaExecutable *, CudaGraph, unsigned long long))                \
  X(GraphExecKernelNodeSetParams, _v2, (CudaExecutable, CudaNode, CudaNodeParameters))             \
  X(GraphExecDestroy, , (CudaExecutable))                                                          \
  X(GraphLaunch, , (CudaExecutable, CudaStream))
