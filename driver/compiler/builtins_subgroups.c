/* An item's place in its sub-group, on NVIDIA's GPUs and on the strict device, and the strict
 * device's shuffle.
 *
 * A warp is a run of neighbours. The strict device deals items out to its sub-groups in turn, as
 * the specification allows. */
#include "driver/compiler/builtins.h"
#include "driver/cpu/work_item.h"

enum { PLACE_SUBGROUP, PLACE_LANE };

static uint32_t kernel_of(const Call *call) {
  LLVMValueRef entry = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call->instruction));
  uint32_t kernel = 0;
  while (call->c->entries[kernel] != entry)
    kernel++;
  return kernel;
}

static const uint32_t *required_group_size(const Call *call) {
  return call->c->kernels[kernel_of(call)].required_group_size;
}

uint32_t subgroups_count(Call *call) {
  const uint32_t *extents = required_group_size(call);
  uint32_t items = extents[0] * extents[1] * extents[2],
           size = call->c->subgroup_sizes[kernel_of(call)];
  if (items == 0 || items % size)
    COMPILE_FAIL(call->c, "%s needs a required group size that is a multiple of %u",
                 call->builtin->name, size);
  return items / size;
}

static LLVMValueRef count(Call *call) {
  return ir_i32(call->c, subgroups_count(call));
}

static LLVMValueRef size(Call *call) {
  subgroups_count(call);
  return ir_i32(call->c, call->c->subgroup_sizes[kernel_of(call)]);
}

/* Within its group, along x first. */
static LLVMValueRef item_number(Call *call) {
  Compilation *c = call->c;
  const uint32_t *extents = required_group_size(call);
  LLVMValueRef number = ir_i32(c, 0);
  for (int axis = 2; axis >= 0; axis--) {
    if (extents[axis] == 1) continue;
    LLVMValueRef id = builtins_item_field(c, offsetof(WorkItem, local_id), ir_i32(c, axis));
    number =
        LLVMBuildAdd(c->builder, LLVMBuildMul(c->builder, number, ir_i32(c, extents[axis]), ""),
                     LLVMBuildTrunc(c->builder, id, c->i32, ""), "");
  }
  return number;
}

static LLVMValueRef place_of(Call *call, int place) {
  bool is_warp = call->c->request->kind == CODE_PTX;
  LLVMValueRef divisor = is_warp ? size(call) : count(call);
  return LLVMBuildBinOp(call->builder, is_warp == (place == PLACE_LANE) ? LLVMURem : LLVMUDiv,
                        item_number(call), divisor, "");
}

static LLVMValueRef place(Call *call) {
  return place_of(call, call->builtin->number);
}

static void store_item(Compilation *c, size_t offset, LLVMValueRef word) {
  LLVMValueRef entry = LLVMGetBasicBlockParent(LLVMGetInsertBlock(c->builder));
  LLVMValueRef field = ir_offset(c, LLVMGetParam(entry, ENTRY_ITEM), ir_i64(c, offset), c->bytes);
  ir_store(c, word, field, sizeof(uint32_t));
}

/* The item stops as at a barrier, and finds the other's word when it goes on. */
static LLVMValueRef exchange(Call *call) {
  Compilation *c = call->c;
  if (call->type != c->i32) COMPILE_FAIL(c, "%s takes a 32-bit integer", call->builtin->name);
  LLVMValueRef lane = LLVMBuildXor(c->builder, place_of(call, PLACE_LANE), call->operands[1], "");
  LLVMValueRef partner = LLVMBuildAdd(c->builder, LLVMBuildMul(c->builder, lane, count(call), ""),
                                      place_of(call, PLACE_SUBGROUP), "");
  store_item(c, offsetof(WorkItem, exchange.partner), partner);
  store_item(c, offsetof(WorkItem, exchange.word), call->operands[0]);
  barriers_add(c);
  return ir_load_item(c, c->i32, ir_i64(c, offsetof(WorkItem, exchange.word)));
}

const Builtin builtins_of_subgroups[] = {
    {"BuiltInSubgroupSize", 0, size},
    {"BuiltInSubgroupMaxSize", 0, size},
    {"BuiltInNumSubgroups", 0, count},
    {"BuiltInSubgroupId", 0, place, .number = PLACE_SUBGROUP},
    {"BuiltInSubgroupLocalInvocationId", 0, place, .number = PLACE_LANE},
    {"SubgroupShuffleXorINTEL", 2, exchange}, /* builtins_of_nvptx has its own */
    {0},
};
