/* Runs loop IR on the bundled driver. */
#include "tests/emitter/kernel.h"

#include "support/plugin.h"

#include <level_zero/ze_ddi.h>

#define ZE(call) ck_assert_int_eq(call, ZE_RESULT_SUCCESS)
#define LOAD_TABLE(Name, table)                                                                    \
  ZE(((ze_pfnGet##Name##ProcAddrTable_t)driver_symbol("zeGet" #Name "ProcAddrTable"))(             \
      ZE_API_VERSION_CURRENT, &ze.table))

static ze_dditable_t ze;
static ze_device_handle_t device;
static ze_context_handle_t ze_context;

static void *driver_symbol(const char *name) {
  void *symbol = plugin_open("libze_lazytensor.so", name);
  ck_assert_msg(symbol, "%s", error_message());
  return symbol;
}

static void open_device(void) {
  LOAD_TABLE(Global, Global);
  LOAD_TABLE(Driver, Driver);
  LOAD_TABLE(Device, Device);
  LOAD_TABLE(Context, Context);
  LOAD_TABLE(CommandList, CommandList);
  LOAD_TABLE(Module, Module);
  LOAD_TABLE(Kernel, Kernel);
  uint32_t count = 1;
  ze_driver_handle_t driver;
  ZE(ze.Global.pfnInit(0));
  ZE(ze.Driver.pfnGet(&count, &driver));
  ZE(ze.Device.pfnGet(driver, &count, &device));
  ZE(ze.Context.pfnCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                          &ze_context));
}

typedef struct Building {
  Arena arena;
  KernelBuilder *build;
  const void *context;
  LoopBuilder *b;
} Building;

static void build_kernel(void *context) {
  Building *building = context;
  building->b = loop_begin(&building->arena);
  building->build(building->b, building->context);
}

static ze_module_handle_t compile(KernelBuilder *build, const void *context) {
  Building building = {.build = build, .context = context};
  Text spirv = {0};
  lt_status status = arena_run(&building.arena, build_kernel, &building);
  if (status == LT_OK) status = loop_to_spirv(building.b, "test", &spirv, NULL);
  ck_assert_msg(status == LT_OK, "%s", error_message());
  ze_module_desc_t description = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                                  .format = ZE_MODULE_FORMAT_IL_SPIRV, .inputSize = spirv.length,
                                  .pInputModule = (uint8_t *)spirv.data};
  ze_module_handle_t module;
  ZE(ze.Module.pfnCreate(ze_context, device, &description, &module, NULL));
  text_free(&spirv);
  arena_free(&building.arena);
  return module;
}

void kernel_run_groups(KernelBuilder *build, const void *context, void *const *buffers, int groups,
                       int group_size) {
  if (!ze_context) open_device();
  ze_module_handle_t module = compile(build, context);
  ze_kernel_handle_t kernel;
  ZE(ze.Kernel.pfnCreate(
      module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "test"}, &kernel));
  ZE(ze.Kernel.pfnSetGroupSize(kernel, group_size, 1, 1));
  for (int i = 0; buffers[i]; i++)
    ZE(ze.Kernel.pfnSetArgumentValue(kernel, i, sizeof buffers[i], &buffers[i]));
  ze_command_queue_desc_t synchronous = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  ze_command_list_handle_t list;
  ZE(ze.CommandList.pfnCreateImmediate(ze_context, device, &synchronous, &list));
  ZE(ze.CommandList.pfnAppendLaunchKernel(list, kernel, &(ze_group_count_t){groups, 1, 1}, NULL, 0,
                                          NULL));
  ZE(ze.CommandList.pfnDestroy(list));
  ZE(ze.Kernel.pfnDestroy(kernel));
  ZE(ze.Module.pfnDestroy(module));
}

void kernel_run(KernelBuilder *build, const void *context, void *const *buffers) {
  kernel_run_groups(build, context, buffers, 1, 1);
}

static void build_mapping(LoopBuilder *b, const void *context) {
  const Mapping *mapping = context;
  lt_dtype from = mapping->operand_dtype;
  Value results = loop_buffer_argument(b, arithmetic_memory_type(mapping->dtype));
  Value count = loop_int(mapping->count), operands[PRIM_MAX_OPERANDS] = {0};
  Value i = loop_for(b, loop_int(0), count, loop_int(mapping->lanes));
  Value left = loop_sub(b, count, i);
  for (int k = 0; k < prim_table[mapping->prim].operand_count; k++) {
    Value buffer = loop_buffer_argument(b, arithmetic_memory_type(from));
    Value stored = k == 1 && mapping->y_is_scalar
                       ? loop_load(b, buffer, loop_int(0), 1)
                       : loop_load_first(b, buffer, i, mapping->lanes, left);
    operands[k] = arithmetic_decode(b, from, stored);
  }
  Value result =
      arithmetic_apply(b, mapping->prim, mapping->attribute, mapping->dtype, from, operands);
  loop_store_first(b, results, i, arithmetic_encode(b, mapping->dtype, result), left);
  loop_end(b);
}

void kernel_map(Mapping mapping, const void *x, const void *y, void *results) {
  if (!mapping.operand_dtype) mapping.operand_dtype = mapping.dtype;
  if (!mapping.lanes) mapping.lanes = LOOP_MAX_LANES;
  kernel_run(build_mapping, &mapping, (void *[]){results, (void *)x, (void *)y, NULL});
}
