/* Maps code for the host's processor: first writable, then executable. */
#include "driver/cpu/program.h"

#include "driver/cpu/imports.h"
#include "driver/driver.h"
#include "support/file.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct Program {
  uint32_t import_count;
  Reader imports;
  Bytes image;
} Program;

/* Returns false if the code is malformed. */
static bool parse(const Binary *binary, Program *program) {
  Reader reader = {binary->code};
  program->import_count = bytes_read_count(&reader);
  program->imports = reader;
  for (uint32_t i = 0; i < program->import_count; i++)
    bytes_read_string(&reader);
  program->image = reader.rest;
  for (uint32_t i = 0; i < binary->kernel_count; i++)
    if (binary->kernels[i].entry >= program->image.size) return false;
  return !reader.failed && program->import_count * sizeof(void *) < program->image.size;
}

/* Under MemoryDenyWriteExecute a mapping cannot become executable, but a file can be mapped so. */
static bool replace_by_file(void *mapping, size_t bytes) {
  int file = memfd_create("lazytensor-kernel", MFD_CLOEXEC);
  if (file < 0) return false;
  bool is_mapped =
      file_write(file, mapping, bytes) == 0 &&
      mmap(mapping, bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  close(file);
  return is_mapped;
}

static ze_result_t prepare(Program *program, void **mapping) {
  memcpy(mapping, program->image.data, program->image.size);
  for (uint32_t i = 0; i < program->import_count; i++) {
    const char *name = bytes_read_string(&program->imports);
    if (!(mapping[i] = cpu_import_find(name)))
      return driver_fail(ZE_RESULT_ERROR_MODULE_LINK_FAILURE, "no library has the function %s",
                         name);
  }
  if (mprotect(mapping, program->image.size, PROT_READ | PROT_EXEC) != 0 &&
      !replace_by_file(mapping, program->image.size))
    return driver_fail(
        ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS,
        "cannot make code executable: the system refuses both mprotect and memfd_create");
  return ZE_RESULT_SUCCESS;
}

ze_result_t cpu_program_load(Module *module) {
  Program program;
  if (!parse(&module->binary, &program))
    return driver_fail(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
                       "the native binary's code is malformed");
  module->native =
      mmap(NULL, program.image.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (module->native == MAP_FAILED)
    return driver_fail(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, "no memory for the module's code");
  ze_result_t result = prepare(&program, module->native);
  if (result != ZE_RESULT_SUCCESS) cpu_program_unload(module);
  return result;
}

void cpu_program_unload(Module *module) {
  Program program;
  if (parse(&module->binary, &program)) munmap(module->native, program.image.size);
}
