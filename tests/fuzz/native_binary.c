/* Fuzzes the driver's parser of native binaries. An input is tried as a whole binary, and then as a
 * body under a valid seal, which no mutation could forge. The code is mapped, but never run. */
#include "driver/cpu/program.h"

#include <stdlib.h>

static const char identity[] = "fuzz";

static void require(bool condition) {
  if (!condition) abort();
}

static void check_kernel(const KernelInfo *kernel, const Text *sealed) {
  require(kernel->name > sealed->data &&
          kernel->name + strlen(kernel->name) < sealed->data + sealed->length);
  for (uint32_t i = 0; i < kernel->argument_count; i++)
    require(kernel->arguments[i].size <= kernel->argument_bytes &&
            kernel->arguments[i].offset <= kernel->argument_bytes - kernel->arguments[i].size);
}

static void load(Text sealed) {
  Module module = {.binary.sealed = sealed};
  if (binary_parse(&module.binary, identity) == ZE_RESULT_SUCCESS) {
    for (uint32_t i = 0; i < module.binary.kernel_count; i++)
      check_kernel(&module.binary.kernels[i], &sealed);
    if (cpu_program_load(&module) == ZE_RESULT_SUCCESS) cpu_program_unload(&module);
  }
  binary_free(&module.binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Text raw = {0}, sealed = {0};
  text_append(&raw, (const char *)data, size);
  load(raw);
  binary_seal(&sealed, identity, false, (Bytes){(const char *)data, size});
  load(sealed);
  return 0;
}
