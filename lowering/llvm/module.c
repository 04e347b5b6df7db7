/* The plug-in's entry point: one kernel becomes an LLVM module, and that becomes SPIR-V. */
#include "lowering/llvm/emitter.h"
#include "lowering/loop/spirv.h"
#include "spirv/translator.h"
#include "support/memory.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <string.h>

#define SPIR_TRIPLE "spir64-unknown-unknown"
#define SPIR_LAYOUT                                                                                \
  "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"

/* Optimising is the driver's job. These passes only spare the translator, which is slow for each
 * instruction, and they make nothing that SPIR-V cannot say. */
#define SHRINKING_PASSES "function(mem2reg,early-cse,adce)"

/* Gives the kernel up to three numbers as metadata, unless the first is 0. */
static void require(const Emitter *e, const char *key, const int *numbers, int count) {
  if (!numbers[0]) return;
  LLVMMetadataRef items[3];
  for (int i = 0; i < count; i++)
    items[i] = LLVMValueAsMetadata(emitter_i32(e, numbers[i]));
  LLVMGlobalSetMetadata(e->function, LLVMGetMDKindIDInContext(e->context, key, strlen(key)),
                        LLVMMDNodeInContext2(e->context, items, count));
}

static lt_status declare_kernel(Emitter *e, const char *name) {
  const LoopBuilder *kernel = e->kernel;
  LLVMTypeRef *parameters = memory_allocate_zeroed(kernel->argument_count + 1, sizeof *parameters);
  if (!parameters) return LT_ERROR_MEMORY;
  for (int32_t i = 0; i < kernel->count; i++)
    if (kernel->instructions[i].opcode == OP_ARGUMENT)
      parameters[kernel->instructions[i].number] = emitter_type(e, kernel->instructions[i].result);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters,
                                      kernel->argument_count, false);
  memory_free(parameters);
  e->function = LLVMAddFunction(e->module, name, type);
  LLVMSetFunctionCallConv(e->function, LLVMSPIRKERNELCallConv);
  require(e, "reqd_work_group_size", kernel->group_size, 3);
  require(e, "intel_reqd_sub_group_size", &kernel->subgroup_size, 1);
  return LT_OK;
}

static void emit_body(Emitter *e) {
  LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(e->context, e->function, "");
  LLVMBasicBlockRef start = LLVMAppendBasicBlockInContext(e->context, e->function, "");
  LLVMPositionBuilderAtEnd(e->prologue, entry);
  LLVMPositionBuilderAtEnd(e->builder, start);
  for (int32_t i = 0; i < e->kernel->count; i++)
    e->emitted[i].value = emit_instruction(e, &e->kernel->instructions[i]);
  LLVMBuildRetVoid(e->builder);
  LLVMBuildBr(e->prologue, start);
}

static lt_status shrink(LLVMModuleRef module) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, SHRINKING_PASSES, NULL, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error) return LT_OK;
  char *message = LLVMGetErrorMessage(error);
  error_set(LT_ERROR_COMPILE, "cannot simplify the kernel: %s", message);
  LLVMDisposeErrorMessage(message);
  return LT_ERROR_COMPILE;
}

static lt_status translate(Emitter *e, const char *entry_point, Text *spirv, Text *llvm_ir) {
  e->emitted = memory_allocate_zeroed(e->kernel->count + 1, sizeof *e->emitted);
  if (!e->emitted) return LT_ERROR_MEMORY;
  LLVMSetTarget(e->module, SPIR_TRIPLE);
  LLVMSetDataLayout(e->module, SPIR_LAYOUT);
  lt_status status = declare_kernel(e, entry_point);
  if (status != LT_OK) return status;
  emit_body(e);
  status = shrink(e->module);
  if (status != LT_OK) return status;
  if (llvm_ir) {
    char *text = LLVMPrintModuleToString(e->module);
    text_append(llvm_ir, text, strlen(text));
    LLVMDisposeMessage(text);
  }
  return translator_write_spirv(e->module, spirv);
}

lt_status lazytensor_write_spirv(const LoopBuilder *b, const char *entry_point, Text *spirv,
                                 Text *llvm_ir, char message[ERROR_MESSAGE_CAPACITY]) {
  LLVMContextRef context = translator_create_context();
  Emitter e = {.kernel = b,
               .scope = NO_SCOPE,
               .context = context,
               .module = LLVMModuleCreateWithNameInContext(entry_point, context),
               .builder = LLVMCreateBuilderInContext(context),
               .prologue = LLVMCreateBuilderInContext(context)};
  lt_status status = translate(&e, entry_point, spirv, llvm_ir);
  snprintf(message, ERROR_MESSAGE_CAPACITY, "%s", error_message());
  memory_free(e.emitted);
  LLVMDisposeBuilder(e.prologue);
  LLVMDisposeBuilder(e.builder);
  LLVMDisposeModule(e.module);
  LLVMContextDispose(context);
  return status;
}
