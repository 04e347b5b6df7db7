/* Writes and parses native binaries. */
#include "driver/binary.h"

#include "support/error.h"
#include "support/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Changes with the layout. */
static const char magic[8] = "LTZEBIN1";

typedef struct Header {
  char magic[sizeof magic];
  uint8_t identity[ZE_MAX_NATIVE_KERNEL_UUID_SIZE];
  uint64_t has_large_buffers;
  uint64_t checksum; /* of the body, seeded by has_large_buffers */
} Header;

void binary_identify(const char *code_identity, uint8_t id[ZE_MAX_NATIVE_KERNEL_UUID_SIZE]) {
  XXH128_hash_t hash = XXH3_128bits(code_identity, strlen(code_identity));
  memcpy(id, &hash, ZE_MAX_NATIVE_KERNEL_UUID_SIZE);
}

void binary_write_kernels(Text *body, const KernelInfo *kernels, uint32_t count) {
  bytes_write_u32(body, count);
  for (const KernelInfo *kernel = kernels; kernel < kernels + count; kernel++) {
    bytes_write_string(body, kernel->name);
    bytes_write_u32(body, kernel->entry);
    for (int axis = 0; axis < 3; axis++)
      bytes_write_u32(body, kernel->required_group_size[axis]);
    bytes_write_u32(body, kernel->local_bytes);
    bytes_write_u32(body, kernel->private_bytes);
    bytes_write_u32(body, kernel->argument_bytes);
    bytes_write_u32(body, kernel->argument_count);
    for (uint32_t i = 0; i < kernel->argument_count; i++) {
      bytes_write_u32(body, kernel->arguments[i].kind);
      bytes_write_u32(body, kernel->arguments[i].offset);
      bytes_write_u32(body, kernel->arguments[i].size);
    }
  }
}

static uint64_t checksum(Bytes body, uint64_t has_large_buffers) {
  return XXH3_64bits_withSeed(body.data, body.size, has_large_buffers);
}

void binary_seal(Text *sealed, const char *code_identity, bool has_large_buffers, Bytes body) {
  Header header = {.has_large_buffers = has_large_buffers,
                   .checksum = checksum(body, has_large_buffers)};
  memcpy(header.magic, magic, sizeof magic);
  binary_identify(code_identity, header.identity);
  text_append(sealed, (const char *)&header, sizeof header);
  text_append(sealed, body.data, body.size);
}

static ze_result_t refuse(const char *reason) {
  error_set(LT_ERROR_COMPILE, "the native binary %s", reason);
  return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
}

static bool is_valid_argument(ArgumentInfo argument, uint32_t block_bytes) {
  return argument.kind < ARGUMENT_KIND_COUNT && argument.size > 0 &&
         (argument.kind == ARGUMENT_VALUE || argument.size == sizeof(void *)) &&
         (uint64_t)argument.offset + argument.size <= block_bytes;
}

/* Returns false only for want of memory. */
static bool read_kernel(Reader *reader, KernelInfo *kernel) {
  kernel->name = bytes_read_string(reader);
  kernel->entry = bytes_read_u32(reader);
  for (int axis = 0; axis < 3; axis++)
    kernel->required_group_size[axis] = bytes_read_u32(reader);
  kernel->local_bytes = bytes_read_u32(reader);
  kernel->private_bytes = bytes_read_u32(reader);
  kernel->argument_bytes = bytes_read_u32(reader);
  kernel->argument_count = bytes_read_count(reader);
  kernel->arguments = memory_allocate_zeroed(kernel->argument_count, sizeof *kernel->arguments);
  for (uint32_t i = 0; kernel->arguments && i < kernel->argument_count && !reader->failed; i++) {
    ArgumentInfo *argument = &kernel->arguments[i];
    argument->kind = bytes_read_u32(reader);
    argument->offset = bytes_read_u32(reader);
    argument->size = bytes_read_u32(reader);
    if (!is_valid_argument(*argument, kernel->argument_bytes)) reader->failed = true;
  }
  return kernel->arguments != NULL;
}

static ze_result_t read_body(Reader *reader, Binary *binary) {
  uint32_t count = bytes_read_count(reader);
  binary->kernels = memory_allocate_zeroed(count, sizeof *binary->kernels);
  if (!binary->kernels) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  while (binary->kernel_count < count && !reader->failed)
    if (!read_kernel(reader, &binary->kernels[binary->kernel_count++]))
      return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  binary->code = reader->rest;
  return reader->failed ? refuse("has a malformed table of kernels") : ZE_RESULT_SUCCESS;
}

bool binary_has_identity(const Binary *binary, const char *code_identity) {
  uint8_t identity[ZE_MAX_NATIVE_KERNEL_UUID_SIZE];
  binary_identify(code_identity, identity);
  return binary->sealed.length >= sizeof(Header) &&
         memcmp(binary->sealed.data + offsetof(Header, identity), identity, sizeof identity) == 0;
}

ze_result_t binary_parse(Binary *binary, const char *code_identity) {
  if (binary->sealed.failed) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  Reader reader = {{text_string(&binary->sealed), binary->sealed.length}};
  Header header = {0};
  Bytes header_bytes = bytes_read(&reader, sizeof header);
  memcpy(&header, header_bytes.data, header_bytes.size);
  if (memcmp(header.magic, magic, sizeof magic) != 0) return refuse("is not one of this driver's");
  if (!binary_has_identity(binary, code_identity))
    return refuse("was made by another build, or for another device");
  if (header.checksum != checksum(reader.rest, header.has_large_buffers))
    return refuse("is damaged");
  binary->has_large_buffers = header.has_large_buffers;
  return read_body(&reader, binary);
}

void binary_free(Binary *binary) {
  for (uint32_t i = 0; i < binary->kernel_count; i++)
    memory_free(binary->kernels[i].arguments);
  memory_free(binary->kernels);
  text_free(&binary->sealed);
}
