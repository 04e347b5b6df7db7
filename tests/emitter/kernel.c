/* Runs loop IR on the bundled driver. */
#include "tests/emitter/kernel.h"

#include "support/error.h"
#include "tests/driver/rig.h"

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
  if (status == LT_OK) status = loop_to_spirv(building.b, "k", &spirv, NULL);
  ck_assert_msg(status == LT_OK, "%s", error_message());
  ze_module_handle_t module;
  OK(rig_build(ZE_MODULE_FORMAT_IL_SPIRV, &spirv, NULL, &module, NULL));
  text_free(&spirv);
  arena_free(&building.arena);
  return module;
}

void kernel_run(KernelBuilder *build, const void *context, void *const *buffers, int groups) {
  if (!rig.context) rig_open("cpu", false);
  int count = 0;
  while (buffers[count])
    count++;
  OK(rig_run(rig_kernel_of(compile(build, context)), groups, buffers, count));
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
  kernel_run(build_mapping, &mapping, (void *[]){results, (void *)x, (void *)y, NULL}, 1);
}
