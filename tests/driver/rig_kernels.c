/* Builds the tests' kernels from LLVM IR. */
#include "spirv/translator.h"
#include "tests/driver/rig.h"

#include <llvm-c/IRReader.h>

static const char prelude[] =
    "target triple = \"spir64-unknown-unknown\"\n"
    "declare spir_func i64 @group(i32)\n"
    "declare spir_func i64 @groups(i32)\n"
    "declare spir_func i64 @item(i32)\n"
    "declare spir_func i64 @global(i32)\n"
    "declare spir_func void @_Z22__spirv_ControlBarrieriii(i32, i32, i32)\n";

static const char *const shorthands[][2] = {
    {"^", " addrspace(1)*"},
    {"@group(", "@_Z26__spirv_BuiltInWorkgroupIdi("},
    {"@groups(", "@_Z28__spirv_BuiltInNumWorkgroupsi("},
    {"@item(", "@_Z32__spirv_BuiltInLocalInvocationIdi("},
    {"@global(", "@_Z33__spirv_BuiltInGlobalInvocationIdi("},
    {"@barrier()", "@_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 272)"},
    {" call ", " call spir_func "},
};

const char rig_increment_ir[] = "define spir_kernel void @k(i32^ %counts) {"
                                "  %i = call i64 @global(i32 0)"
                                "  %p = getelementptr i32, i32^ %counts, i64 %i"
                                "  %old = load i32, i32^ %p"
                                "  %new = add i32 %old, 1"
                                "  store i32 %new, i32^ %p"
                                "  ret void }";

static void expand(Text *text, const char *ir) {
  while (*ir) {
    size_t i = 0;
    while (i < COUNT_OF(shorthands) && strncmp(ir, shorthands[i][0], strlen(shorthands[i][0])) != 0)
      i++;
    if (i == COUNT_OF(shorthands)) {
      text_append(text, ir++, 1);
    } else {
      text_printf(text, "%s", shorthands[i][1]);
      ir += strlen(shorthands[i][0]);
    }
  }
}

Text rig_spirv(const char *ir) {
  Text text = {0}, spirv = {0};
  expand(&text, prelude);
  expand(&text, ir);
  LLVMContextRef context = translator_create_context();
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(text.data, text.length, "");
  LLVMModuleRef module;
  char *message = NULL;
  ck_assert_msg(!LLVMParseIRInContext(context, buffer, &module, &message), "%.500s", message);
  ck_assert_msg(translator_write_spirv(module, &spirv) == LT_OK, "%s", error_message());
  LLVMContextDispose(context);
  text_free(&text);
  return spirv;
}

ze_result_t rig_build(ze_module_format_t format, const Text *input, const char *flags,
                      ze_module_handle_t *module, Text *log) {
  ze_module_desc_t description = {ZE_STRUCTURE_TYPE_MODULE_DESC, .format = format, input->length,
                                  (const uint8_t *)input->data, flags};
  ze_module_build_log_handle_t handle = NULL;
  ze_result_t result =
      ze.Module.pfnCreate(rig.context, rig.device, &description, module, log ? &handle : NULL);
  if (handle) {
    char string[1 << 16];
    size_t size = sizeof string;
    OK(ze.ModuleBuildLog.pfnGetString(handle, &size, string));
    text_printf(log, "%s", string);
    OK(ze.ModuleBuildLog.pfnDestroy(handle));
  }
  return result;
}

ze_kernel_handle_t rig_kernel_with_flags(const char *ir, const char *flags) {
  Text spirv = rig_spirv(ir);
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, flags, &module, NULL));
  text_free(&spirv);
  return rig_kernel_of(module);
}

ze_kernel_handle_t rig_kernel(const char *ir) {
  return rig_kernel_with_flags(ir, NULL);
}

void rig_expect_build_failure(const char *ir, const char *words) {
  Text spirv = rig_spirv(ir), log = {0};
  ze_module_handle_t module;
  REFUSED(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, &log), MODULE_BUILD_FAILURE);
  ck_assert_msg(strstr(text_string(&log), words), "the log is: %s", text_string(&log));
  text_free(&spirv);
  text_free(&log);
}
