/* The native binary of every kind of device: a sealed header, the kernels' signatures, and code.
 *
 * Only the backend knows what the code means. The seal catches damage and a binary made for another
 * build or device. It is no defence against forgery: a binary is a program. */
#pragma once

#include "driver/bytes.h"

#include <level_zero/ze_api.h>

typedef enum ArgumentKind {
  ARGUMENT_VALUE,
  ARGUMENT_POINTER,
  ARGUMENT_LOCAL, /* its 8 bytes hold an offset into the work-group's local memory */
  ARGUMENT_KIND_COUNT,
} ArgumentKind;

typedef struct ArgumentInfo {
  uint32_t kind, offset, size;
} ArgumentInfo;

typedef struct KernelInfo {
  const char *name;
  uint32_t entry;                  /* where the backend finds it in the code */
  uint32_t required_group_size[3]; /* zeros if any size will do */
  uint32_t local_bytes, private_bytes;
  uint32_t argument_count, argument_bytes;
  ArgumentInfo *arguments;
} KernelInfo;

typedef struct Binary {
  Text sealed;
  bool has_large_buffers; /* was built for allocations over 4 GB */
  uint32_t kernel_count;
  KernelInfo *kernels;
  Bytes code;
} Binary;

/* Begins a body. The backend's code follows, to the end. */
void binary_write_kernels(Text *body, const KernelInfo *kernels, uint32_t count);

void binary_seal(Text *sealed, const char *code_identity, bool has_large_buffers, Bytes body);

bool binary_has_identity(const Binary *binary, const char *code_identity);

/* Fills in the rest of `binary` from binary->sealed. Call binary_free whatever the result. */
ze_result_t binary_parse(Binary *binary, const char *code_identity);
void binary_free(Binary *binary);

void binary_identify(const char *code_identity, uint8_t id[ZE_MAX_NATIVE_KERNEL_UUID_SIZE]);
