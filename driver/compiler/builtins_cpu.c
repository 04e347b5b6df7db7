/* The functions of the CPU extension (extension/cpu_extension.h). */
#include "driver/compiler/builtins.h"

static LLVMValueRef last_operand(const Call *call) {
  return call->operands[call->builtin->operand_count - 1];
}

static LLVMValueRef alignment_of(Call *call, LLVMTypeRef type) {
  return ir_i32(call->c, ir_element_bytes(call->c, type));
}

/* The count, capped at the number of lanes. */
static LLVMValueRef active_lanes(Call *call, LLVMTypeRef type) {
  LLVMValueRef operands[] = {last_operand(call), ir_i64(call->c, ir_lanes(type))};
  return ir_simple_intrinsic(call->c, "llvm.umin", operands, 2);
}

static LLVMValueRef first_lanes_mask(Call *call, LLVMTypeRef type) {
  Compilation *c = call->c;
  unsigned lanes = ir_lanes(type);
  LLVMValueRef count = LLVMBuildTrunc(c->builder, active_lanes(call, type), c->i32, "");
  if (c->request->level == CPU_AVX512) {
    /* Two scalar instructions, where a comparison would take a vector port. */
    LLVMValueRef bits =
        LLVMBuildNot(c->builder, LLVMBuildShl(c->builder, ir_i32(c, UINT32_MAX), count, ""), "");
    bits = LLVMBuildTrunc(c->builder, bits, LLVMIntTypeInContext(c->context, lanes), "");
    return LLVMBuildBitCast(c->builder, bits,
                            LLVMVectorType(LLVMInt1TypeInContext(c->context), lanes), "");
  }
  LLVMValueRef ramp[IR_MAX_LANES];
  for (unsigned i = 0; i < lanes; i++)
    ramp[i] = ir_i32(c, i);
  return LLVMBuildICmp(c->builder, LLVMIntSLT, LLVMConstVector(ramp, lanes),
                       ir_splat(c, count, lanes), "");
}

/* Without them LLVM would branch on every lane, so a partial vector goes through memcpy. */
static bool has_masked_loads(Call *call, LLVMTypeRef type) {
  CpuLevel level = call->c->request->level;
  return level == CPU_AVX512 || (level == CPU_AVX2 && ir_element_bytes(call->c, type) >= 4);
}

static Branch if_all_lanes(Call *call, LLVMTypeRef type) {
  LLVMValueRef lanes = ir_i64(call->c, ir_lanes(type));
  return ir_if(call->c, call->instruction,
               LLVMBuildICmp(call->builder, LLVMIntUGE, last_operand(call), lanes, ""));
}

/* A variable that holds `value`. */
static LLVMValueRef spill(Call *call, LLVMValueRef value) {
  LLVMBasicBlockRef block = LLVMGetInsertBlock(call->builder);
  LLVMBasicBlockRef prologue = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
  LLVMPositionBuilderBefore(call->builder, LLVMGetFirstInstruction(prologue));
  LLVMValueRef variable = LLVMBuildAlloca(call->builder, LLVMTypeOf(value), "");
  LLVMPositionBuilderAtEnd(call->builder, block);
  LLVMBuildStore(call->builder, value, variable);
  return variable;
}

/* Half floats move as integers, for which LLVM has masked instructions. */
static LLVMTypeRef movable(Call *call, LLVMTypeRef type) {
  if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
    COMPILE_FAIL(call->c, "lt_cpu_%s takes a vector", call->builtin->name);
  if (LLVMGetTypeKind(ir_element(type)) != LLVMHalfTypeKind) return type;
  return ir_vector(LLVMInt16TypeInContext(call->c->context), ir_lanes(type));
}

static LLVMValueRef movable_value(Call *call, LLVMValueRef value) {
  return LLVMBuildBitCast(call->builder, value, movable(call, LLVMTypeOf(value)), "");
}

/* `where` is one pointer for a load or a store, and a vector of them for a gather or a scatter. */
static LLVMValueRef masked_read(Call *call, const char *name, LLVMTypeRef type,
                                LLVMValueRef where) {
  LLVMTypeRef types[] = {type, LLVMTypeOf(where)};
  LLVMValueRef operands[] = {where, alignment_of(call, type), first_lanes_mask(call, type),
                             LLVMConstNull(type)};
  return LLVMBuildBitCast(call->builder, ir_intrinsic(call->c, name, types, 2, operands, 4),
                          call->type, "");
}

static LLVMValueRef masked_write(Call *call, const char *name, LLVMValueRef value,
                                 LLVMValueRef where) {
  LLVMTypeRef types[] = {LLVMTypeOf(value), LLVMTypeOf(where)};
  LLVMValueRef operands[] = {value, where, alignment_of(call, types[0]),
                             first_lanes_mask(call, types[0])};
  ir_intrinsic(call->c, name, types, 2, operands, 4);
  return NULL;
}

static LLVMValueRef load_first(Call *call) {
  Compilation *c = call->c;
  LLVMTypeRef type = movable(call, call->type);
  LLVMValueRef pointer = ir_point_to(c, call->operands[0], type);
  if (has_masked_loads(call, type)) return masked_read(call, "llvm.masked.load", type, pointer);
  Branch branch = if_all_lanes(call, type);
  ir_else(c, &branch, ir_load(c, call->type, pointer, 1));
  LLVMValueRef variable = spill(call, LLVMConstNull(type));
  LLVMValueRef lane_bytes = ir_i64(c, ir_element_bytes(c, type));
  LLVMBuildMemCpy(c->builder, variable, 1, pointer, 1,
                  LLVMBuildMul(c->builder, last_operand(call), lane_bytes, ""));
  return ir_end(c, &branch, ir_load(c, call->type, variable, 1));
}

/* Volatile, so that two of one address stay apart, and each is folded into its use. */
static LLVMValueRef load_splat(Call *call) {
  LLVMValueRef element = ir_load(call->c, ir_element(call->type), call->operands[0], 1);
  LLVMSetVolatile(element, true);
  return ir_splat(call->c, element, ir_lanes(call->type));
}

/* Without mask registers, each bit of the count stores a piece. AVX2's masked store would take a
 * dozen cycles on AMD's cores. */
static LLVMValueRef store_first(Call *call) {
  Compilation *c = call->c;
  LLVMValueRef rest = movable_value(call, call->operands[1]);
  LLVMTypeRef type = LLVMTypeOf(rest);
  if (c->request->level == CPU_AVX512)
    return masked_write(call, "llvm.masked.store", rest, ir_point_to(c, call->operands[0], type));
  LLVMValueRef pointer = ir_point_to(c, call->operands[0], ir_element(type));
  LLVMValueRef count = active_lanes(call, type);
  for (unsigned lanes = IR_MAX_LANES; lanes; lanes /= 2) {
    if (lanes > ir_lanes(type)) continue;
    LLVMValueRef stored = LLVMBuildAnd(c->builder, count, ir_i64(c, lanes), "");
    LLVMValueRef stores = LLVMBuildIsNotNull(c->builder, stored, "");
    LLVMValueRef piece = ir_slice(c, rest, 0, lanes);
    Branch branch = ir_if(c, call->instruction, stores);
    ir_store(c, piece, ir_point_to(c, pointer, LLVMTypeOf(piece)), 1);
    ir_else(c, &branch, lanes > 1 ? ir_slice(c, rest, lanes, lanes) : piece);
    rest = ir_end(c, &branch, piece);
    pointer = LLVMBuildGEP2(c->builder, ir_element(type), pointer, &stored, 1, "");
  }
  return NULL;
}

static LLVMValueRef lane_addresses(Call *call, LLVMTypeRef type) {
  LLVMValueRef base = ir_point_to(call->c, call->operands[0], ir_element(type));
  return LLVMBuildGEP2(call->builder, ir_element(type), base, &call->operands[1], 1, "");
}

static LLVMValueRef gather(Call *call) {
  LLVMTypeRef type = movable(call, call->type);
  return masked_read(call, "llvm.masked.gather", type, lane_addresses(call, type));
}

static LLVMValueRef scatter(Call *call) {
  LLVMValueRef value = movable_value(call, call->operands[2]);
  return masked_write(call, "llvm.masked.scatter", value, lane_addresses(call, LLVMTypeOf(value)));
}

/* Whoever runs the kernel fences these stores afterwards. */
static LLVMValueRef store_stream(Call *call) {
  static const char nontemporal[] = "nontemporal";
  Compilation *c = call->c;
  LLVMValueRef pointer = call->operands[0], value = call->operands[1], one = ir_i32(c, 1);
  unsigned bytes = (unsigned)min_i64((int64_t)LLVMABISizeOfType(c->layout, LLVMTypeOf(value)),
                                     cpu_vector_bytes(c->request->level));
  LLVMValueRef excess = LLVMBuildAnd(c->builder, LLVMBuildPtrToInt(c->builder, pointer, c->i64, ""),
                                     ir_i64(c, bytes - 1), "");
  Branch branch = ir_if(c, call->instruction, LLVMBuildIsNull(c->builder, excess, ""));
  /* Volatile, or the optimiser would merge it with the plain store of the other way. */
  LLVMValueRef store = ir_store(c, value, pointer, bytes);
  LLVMSetVolatile(store, true);
  LLVMSetMetadata(store, LLVMGetMDKindIDInContext(c->context, nontemporal, strlen(nontemporal)),
                  LLVMMDNodeInContext(c->context, &one, 1));
  ir_else(c, &branch, NULL);
  ir_store(c, value, pointer, 1);
  return ir_end(c, &branch, NULL);
}

enum { INTO_SECOND_LEVEL = 2, INTO_ALL_LEVELS = 3 };

static LLVMValueRef prefetch_with(Call *call, unsigned locality) {
  enum { FOR_READING = 0, AS_DATA = 1 };
  Compilation *c = call->c;
  LLVMValueRef operands[] = {ir_point_to(c, call->operands[0], c->i8), ir_i32(c, FOR_READING),
                             ir_i32(c, locality), ir_i32(c, AS_DATA)};
  ir_simple_intrinsic(c, "llvm.prefetch", operands, COUNT_OF(operands));
  return NULL;
}

static LLVMValueRef prefetch(Call *call) {
  return prefetch_with(call, INTO_ALL_LEVELS);
}

static LLVMValueRef prefetch_far(Call *call) {
  return prefetch_with(call, INTO_SECOND_LEVEL);
}

const Builtin builtins_of_cpu[] = {
    {"load_first", 2, load_first},
    {"load_splat", 1, load_splat},
    {"store_first", 3, store_first},
    {"gather", 3, gather},
    {"scatter", 4, scatter},
    {"store_stream", 2, store_stream},
    {"prefetch", 1, prefetch},
    {"prefetch_far", 1, prefetch_far},
    {0},
};
