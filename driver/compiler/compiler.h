/* The interface of the compiler plug-in, which turns SPIR-V into code for a device. */
#pragma once

#include "driver/backend.h"
#include "driver/cpu/host.h"

typedef enum CodeKind {
  CODE_CPU,
  CODE_STRICT, /* for the host too, but items stop at barriers and accesses are checked */
  CODE_PTX,
  CODE_KIND_COUNT,
} CodeKind;

typedef struct CompileRequest {
  Bytes spirv;
  BuildOptions options;
  CodeKind kind;
  bool has_float64;
  CpuLevel level;
  bool has_vnni;
  bool has_slow_gathers; /* which changes only the speed, so it is no part of an identity */
  CpuBfloat16 bfloat16;
} CompileRequest;

/* Appends the body of a native binary, and the assembly if the options ask for it. For CODE_PTX the
 * body lacks the code, which is the assembly. On failure it writes `message` instead. */
typedef lt_status (*CompileFunction)(const CompileRequest *request, Text *body, Text *log,
                                     char message[ERROR_MESSAGE_CAPACITY]);

/* In the code, a kernel's name is this and its number, which is valid anywhere and clashes with no
 * import. */
#define ENTRY_PREFIX "lt_entry_"

#define COMPILER_LIBRARY "libze_lazytensor_llvm.so"
#define COMPILER_FUNCTION "lt_driver_compile"

/* For the driver: opens the plug-in on first use, and calls it. */
ze_result_t compiler_run(const CompileRequest *request, Text *body, Text *log);

/* Both change with the compiler's sources, and the first also with LLVM's version. */
extern const char compiler_id[], compiler_sources_id[];
