/* Fills, and timestamps in device memory, as launches of two small kernels. They are PTX, so they
 * need no LLVM. */
#include "driver/nvidia/helpers.h"

#include "driver/compiler/compiler.h"
#include "driver/nvidia/module.h"
#include "support/integers.h"

enum { TIMESTAMP, FILL };

/* Enough items to occupy any GPU. Each strides over the rest. */
enum { FILL_GROUP_SIZE = 256, MOST_FILL_GROUPS = 4096 };

static const char ptx[] = ".version 6.3\n"
                          ".target sm_60\n"
                          ".address_size 64\n"
                          ".visible .entry " ENTRY_PREFIX "0(.param .u64 destination) {\n"
                          "  .reg .u64 %to, %now;\n"
                          "  ld.param.u64 %to, [destination];\n"
                          "  mov.u64 %now, %globaltimer;\n"
                          "  st.u64 [%to], %now;\n"
                          "  ret;\n"
                          "}\n"
                          ".visible .entry " ENTRY_PREFIX "1(.param .u64 destination,\n"
                          "    .param .u64 bytes, .param .u64 mask, .param .b8 pattern[128]) {\n"
                          "  .reg .u64 %to, %end, %mask, %pattern, %at, %stride, %address;\n"
                          "  .reg .u32 %group, %groups, %item, %items, %byte;\n"
                          "  .reg .pred %done;\n"
                          "  ld.param.u64 %to, [destination];\n"
                          "  ld.param.u64 %end, [bytes];\n"
                          "  ld.param.u64 %mask, [mask];\n"
                          "  mov.u64 %pattern, pattern;\n"
                          "  mov.u32 %group, %ctaid.x;\n"
                          "  mov.u32 %groups, %nctaid.x;\n"
                          "  mov.u32 %item, %tid.x;\n"
                          "  mov.u32 %items, %ntid.x;\n"
                          "  mad.lo.u32 %item, %group, %items, %item;\n"
                          "  cvt.u64.u32 %at, %item;\n"
                          "  mul.wide.u32 %stride, %groups, %items;\n"
                          "  and.b64 %address, %at, %mask;\n" /* the stride keeps this the same */
                          "  add.u64 %address, %address, %pattern;\n"
                          "  ld.param.u8 %byte, [%address];\n"
                          "next:\n"
                          "  setp.ge.u64 %done, %at, %end;\n"
                          "  @%done ret;\n"
                          "  add.u64 %address, %to, %at;\n"
                          "  st.u8 [%address], %byte;\n"
                          "  add.u64 %at, %at, %stride;\n"
                          "  bra next;\n"
                          "}\n";

#define FIELD(kind, name)                                                                          \
  { kind, offsetof(HelperArguments, name), sizeof((HelperArguments){0}.name) }

static ArgumentInfo fields[] = {FIELD(ARGUMENT_POINTER, destination), FIELD(ARGUMENT_VALUE, bytes),
                                FIELD(ARGUMENT_VALUE, pattern_mask),
                                FIELD(ARGUMENT_VALUE, pattern)};

static KernelInfo kernels[] = {
    {.name = "timestamp",
     .entry = TIMESTAMP,
     .argument_count = 1,
     .argument_bytes = sizeof(char *),
     .arguments = fields},
    {.name = "fill",
     .entry = FILL,
     .argument_count = COUNT_OF(fields),
     .argument_bytes = sizeof(HelperArguments),
     .arguments = fields},
};

ze_result_t nvidia_helpers_load(Module *module, const Stream *stream) {
  *module = (Module){
      .context = stream->context,
      .device = stream->device,
      .binary = {.kernel_count = COUNT_OF(kernels), .kernels = kernels, .code = {ptx, sizeof ptx}}};
  return nvidia_module_load(module);
}

Command nvidia_helpers_convert(Module *module, const Command *command, HelperArguments *arguments) {
  Command converted = *command;
  if (command->kind != COMMAND_FILL && command->kind != COMMAND_TIMESTAMP) return converted;
  *arguments = (HelperArguments){command->transfer.destination, command->transfer.bytes};
  converted.launch = (Launch){.module = module,
                              .kernel = &kernels[TIMESTAMP],
                              .group_count = {1, 1, 1},
                              .group_size = {1, 1, 1}};
  if (command->kind == COMMAND_FILL) {
    int64_t groups = divide_up((int64_t)arguments->bytes, FILL_GROUP_SIZE);
    arguments->pattern_mask = command->data_bytes - 1;
    memcpy(arguments->pattern, command->data, command->data_bytes);
    converted.launch = (Launch){.module = module,
                                .kernel = &kernels[FILL],
                                .group_count = {(uint32_t)min_i64(groups, MOST_FILL_GROUPS), 1, 1},
                                .group_size = {FILL_GROUP_SIZE, 1, 1}};
  }
  converted.kind = COMMAND_LAUNCH;
  converted.data = (const char *)arguments;
  converted.data_bytes = converted.launch.kernel->argument_bytes;
  return converted;
}
