/* Places a kernel's arrays in the private and local memory that its caller provides. */
#include "driver/compiler/ir.h"
#include "driver/cpu/work_item.h"

enum { CACHE_LINE_BYTES = 64 };

/* Takes room for `variable` at the end of the memory, and builds a pointer to it. */
static LLVMValueRef reserve(Compilation *c, LLVMValueRef memory, uint32_t *used,
                            LLVMValueRef variable, LLVMTypeRef type, uint64_t bytes) {
  int64_t alignment = max_i64(LLVMGetAlignment(variable), LLVMABIAlignmentOfType(c->layout, type));
  if (bytes >= CACHE_LINE_BYTES) alignment = max_i64(alignment, CACHE_LINE_BYTES);
  uint64_t offset = (uint64_t)round_up(*used, alignment);
  if (alignment > WORK_ITEM_MEMORY_ALIGNMENT || bytes > UINT32_MAX || offset + bytes > UINT32_MAX)
    COMPILE_FAIL(c, "no room for an array of %lu bytes, aligned to %ld", bytes, alignment);
  *used = (uint32_t)(offset + bytes);
  return ir_offset(c, memory, ir_i64(c, offset), LLVMTypeOf(variable));
}

typedef struct Placement {
  LLVMValueRef array, pointer;
} Placement;

typedef struct Locals {
  Compilation *c;
  uint32_t kernel;
  Placement *placed;
  size_t count;
} Locals;

static LLVMValueRef place_local(Locals *locals, LLVMValueRef array) {
  Compilation *c = locals->c;
  for (size_t i = 0; i < locals->count; i++)
    if (locals->placed[i].array == array) return locals->placed[i].pointer;
  LLVMTypeRef type = LLVMGlobalGetValueType(array);
  LLVMValueRef pointer = reserve(c, LLVMGetParam(c->entries[locals->kernel], ENTRY_LOCAL),
                                 &c->kernels[locals->kernel].local_bytes, array, type,
                                 LLVMABISizeOfType(c->layout, type));
  ARENA_PUSH(&c->arena, locals->placed, locals->count, (Placement){array, pointer});
  return pointer;
}

static bool is_local_array(LLVMValueRef value) {
  return LLVMIsAGlobalVariable(value) &&
         LLVMGetPointerAddressSpace(LLVMTypeOf(value)) == IR_LOCAL_SPACE;
}

/* A constant expression over a local array becomes instructions. Anything else stays as it is. */
static LLVMValueRef relocate(Locals *locals, LLVMValueRef value) {
  Compilation *c = locals->c;
  if (is_local_array(value)) return place_local(locals, value);
  if (!LLVMIsAConstantExpr(value)) return value;
  LLVMValueRef base = relocate(locals, LLVMGetOperand(value, 0));
  if (base == LLVMGetOperand(value, 0)) return value;
  unsigned count = (unsigned)LLVMGetNumOperands(value) - 1;
  if (count == 0)
    return LLVMBuildCast(c->builder, LLVMGetConstOpcode(value), base, LLVMTypeOf(value), "");
  if (LLVMGetConstOpcode(value) != LLVMGetElementPtr)
    COMPILE_FAIL(c, "a constant does arithmetic on the address of a local array");
  LLVMValueRef *indices = arena_allocate(&c->arena, count, sizeof *indices);
  for (unsigned i = 0; i < count; i++)
    indices[i] = LLVMGetOperand(value, i + 1);
  return LLVMBuildGEP2(c->builder, LLVMGetGEPSourceElementType(value), base, indices, count, "");
}

void storage_place_locals(Compilation *c, uint32_t kernel) {
  LLVMValueRef entry = c->entries[kernel];
  Locals locals = {c, kernel};
  if (!LLVMGetFirstGlobal(c->module)) return;
  LLVMPositionBuilderBefore(c->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(entry)));
  for (LLVMValueRef *at = ir_instructions(c, entry); *at; at++)
    for (int i = 0; i < LLVMGetNumOperands(*at); i++) {
      LLVMValueRef operand = LLVMGetOperand(*at, i), moved = relocate(&locals, operand);
      if (moved != operand) LLVMSetOperand(*at, i, moved);
    }
  if (kernel + 1 < c->kernel_count) return;
  for (LLVMValueRef global = LLVMGetFirstGlobal(c->module), next; global; global = next) {
    next = LLVMGetNextGlobal(global);
    if (!is_local_array(global)) continue;
    LLVMReplaceAllUsesWith(global, LLVMGetUndef(LLVMTypeOf(global)));
    LLVMDeleteGlobal(global);
  }
}

void storage_place_privates(Compilation *c, uint32_t kernel, uint64_t smallest_bytes) {
  LLVMValueRef entry = c->entries[kernel];
  LLVMValueRef at = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(entry));
  for (LLVMValueRef next; at; at = next) {
    next = LLVMGetNextInstruction(at);
    if (!LLVMIsAAllocaInst(at)) continue;
    LLVMTypeRef type = LLVMGetAllocatedType(at);
    uint64_t bytes =
        LLVMABISizeOfType(c->layout, type) * LLVMConstIntGetZExtValue(LLVMGetOperand(at, 0));
    if (bytes < smallest_bytes) continue;
    LLVMPositionBuilderBefore(c->builder, at);
    ir_replace(at, reserve(c, LLVMGetParam(entry, ENTRY_PRIVATE), &c->kernels[kernel].private_bytes,
                           at, type, bytes));
  }
}
