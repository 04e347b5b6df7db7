/* The built-ins that are special registers or instructions of PTX. A sub-group is a warp. */
#include "driver/compiler/builtins.h"
#include "driver/cpu/work_item.h"
#include "driver/nvidia/limits.h"

#include <stdio.h>

/* Numbers from the SPIR-V specification. */
enum { SCOPE_SUBGROUP = 3, GROUP_OPERATION_REDUCE = 0 };

static LLVMValueRef read_register(Compilation *c, const char *name, int axis) {
  char intrinsic[48];
  snprintf(intrinsic, sizeof intrinsic, "llvm.nvvm.read.ptx.sreg.%s.%c", name, "xyz"[axis]);
  return ir_intrinsic(c, intrinsic, NULL, 0, NULL, 0);
}

LLVMValueRef nvptx_item_field(Compilation *c, size_t offset, LLVMValueRef axis) {
  const char *name = offset == offsetof(WorkItem, group_id)      ? "ctaid"
                     : offset == offsetof(WorkItem, group_count) ? "nctaid"
                     : offset == offsetof(WorkItem, local_id)    ? "tid"
                                                                 : "ntid";
  LLVMValueRef value = read_register(c, name, 0);
  for (int other = 1; other < 3; other++) {
    LLVMValueRef is_other = LLVMBuildICmp(c->builder, LLVMIntEQ, axis, ir_i32(c, other), "");
    value = LLVMBuildSelect(c->builder, is_other, read_register(c, name, other), value, "");
  }
  return LLVMBuildZExt(c->builder, value, c->i64, "");
}

static LLVMValueRef instruction(Call *call) {
  ir_intrinsic(call->c, call->builtin->text, NULL, 0, NULL, 0);
  return NULL;
}

static bool is_constant(LLVMValueRef value, uint64_t number) {
  return LLVMIsAConstantInt(value) && LLVMConstIntGetZExtValue(value) == number;
}

static LLVMValueRef barrier(Call *call) {
  LLVMValueRef all_lanes = ir_i32(call->c, UINT32_MAX);
  if (!is_constant(call->operands[0], SCOPE_SUBGROUP)) return instruction(call);
  ir_intrinsic(call->c, "llvm.nvvm.bar.warp.sync", NULL, 0, &all_lanes, 1);
  return NULL;
}

static void require_subgroup(Call *call) {
  subgroups_count(call);
  if (!is_constant(call->operands[0], SCOPE_SUBGROUP))
    COMPILE_FAIL(call->c, "%s is only for sub-groups", call->builtin->name);
}

/* The value that another lane has, moved 32 bits at a time. */
static LLVMValueRef shuffle(Call *call, const char *intrinsic, LLVMValueRef value,
                            LLVMValueRef lane) {
  Compilation *c = call->c;
  LLVMTypeRef type = LLVMTypeOf(value);
  unsigned bits = (unsigned)LLVMSizeOfTypeInBits(c->layout, type);
  if (bits != 32 && bits != 64) COMPILE_FAIL(c, "%s takes 32 or 64 bits", call->builtin->name);
  LLVMValueRef words = LLVMBuildBitCast(c->builder, value, LLVMVectorType(c->i32, bits / 32), "");
  for (unsigned i = 0; i < bits / 32; i++) {
    LLVMValueRef operands[] = {ir_i32(c, UINT32_MAX),
                               LLVMBuildExtractElement(c->builder, words, ir_i32(c, i), ""), lane,
                               ir_i32(c, NVIDIA_WARP_SIZE - 1)};
    words = LLVMBuildInsertElement(
        c->builder, words, ir_intrinsic(c, intrinsic, NULL, 0, operands, 4), ir_i32(c, i), "");
  }
  return LLVMBuildBitCast(c->builder, words, type, "");
}

static LLVMValueRef exchange(Call *call) {
  subgroups_count(call);
  return shuffle(call, "llvm.nvvm.shfl.sync.bfly.i32", call->operands[0], call->operands[1]);
}

static LLVMValueRef broadcast(Call *call) {
  require_subgroup(call);
  return shuffle(call, "llvm.nvvm.shfl.sync.idx.i32", call->operands[1],
                 LLVMBuildIntCast2(call->builder, call->operands[2], call->c->i32, false, ""));
}

/* Combines by the intrinsic in the row's text, or else by the opcode in its number. */
static LLVMValueRef reduce(Call *call) {
  require_subgroup(call);
  if (!is_constant(call->operands[1], GROUP_OPERATION_REDUCE))
    COMPILE_FAIL(call->c, "%s can reduce, but not scan", call->builtin->name);
  LLVMValueRef pair[] = {call->operands[2], NULL};
  for (unsigned distance = NVIDIA_WARP_SIZE / 2; distance; distance /= 2) {
    pair[1] = shuffle(call, "llvm.nvvm.shfl.sync.bfly.i32", pair[0], ir_i32(call->c, distance));
    pair[0] = call->builtin->text
                  ? ir_simple_intrinsic(call->c, call->builtin->text, pair, 2)
                  : LLVMBuildBinOp(call->builder, call->builtin->number, pair[0], pair[1], "");
  }
  return pair[0];
}

static LLVMValueRef vote(Call *call) {
  require_subgroup(call);
  LLVMValueRef operands[] = {ir_i32(call->c, UINT32_MAX),
                             LLVMBuildIsNotNull(call->builder, call->operands[1], "")};
  LLVMValueRef result = ir_intrinsic(call->c, call->builtin->text, NULL, 0, operands, 2);
  return LLVMBuildZExtOrBitCast(call->builder, result, call->type, "");
}

const Builtin builtins_of_nvptx[] = {
    {"ControlBarrier", 3, barrier, "llvm.nvvm.barrier0"},
    {"MemoryBarrier", 2, instruction, "llvm.nvvm.membar.gl"},
    {"SubgroupShuffleXorINTEL", 2, exchange},
    {"GroupBroadcast", 3, broadcast},
    {"GroupAny", 2, vote, "llvm.nvvm.vote.any.sync"},
    {"GroupAll", 2, vote, "llvm.nvvm.vote.all.sync"},
    {"GroupIAdd", 3, reduce, .number = LLVMAdd},
    {"GroupFAdd", 3, reduce, .number = LLVMFAdd},
    {"GroupFMin", 3, reduce, "llvm.minnum"},
    {"GroupFMax", 3, reduce, "llvm.maxnum"},
    {"GroupSMin", 3, reduce, "llvm.smin"},
    {"GroupSMax", 3, reduce, "llvm.smax"},
    {"GroupUMin", 3, reduce, "llvm.umin"},
    {"GroupUMax", 3, reduce, "llvm.umax"},
    {0},
};
