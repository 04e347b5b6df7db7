/* The interface of the compiler plug-in, which turns SPIR-V into code for the host's processor. */
#pragma once

#include "driver/backend.h"
#include "driver/cpu/host.h"

typedef struct CompileRequest {
  Bytes spirv;
  BuildOptions options;
  CpuLevel level;
  bool has_float64;
  bool is_strict; /* items stop at barriers, accesses are checked, and no lt_cpu_* is known */
} CompileRequest;

/* Appends the body of a native binary. On failure it writes `message` instead. */
typedef lt_status (*CompileFunction)(const CompileRequest *request, Text *body, Text *log,
                                     char message[ERROR_MESSAGE_CAPACITY]);

#define COMPILER_LIBRARY "libze_lazytensor_llvm.so"
#define COMPILER_FUNCTION "lt_driver_compile"

/* Changes with the compiler's sources and with LLVM's version. It is part of the driver proper. */
extern const char compiler_id[];
