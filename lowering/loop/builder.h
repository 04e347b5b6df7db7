/* Builds one kernel as structured loops over scalars and short vectors.
 *
 *   LoopBuilder *b = loop_begin(arena);
 *   Value x = loop_buffer_argument(b, TYPE_F32), n = loop_scalar_argument(b, TYPE_I64);
 *   Value i = loop_for(b, loop_int(0), n, loop_int(8));
 *   loop_store(b, x, i, loop_mul(b, loop_load(b, x, i, 8), loop_float(0.5)));
 *   loop_end(b);
 *
 * Call these under arena_run: running out of memory and mixing types both unwind to it.
 *
 * The operands of one operation have one type and one lane count, with two allowances: a scalar
 * is splat to match a vector, and a literal (a TYPE_I64 or TYPE_F64 constant) takes the type of
 * the other operand. Integer constants are folded, as are x + 0, x * 1, x * 0 and their like. */
#pragma once

#include "lowering/loop/value.h"
#include "support/arena.h"
#include "support/text.h"

typedef struct LoopBuilder LoopBuilder;

LoopBuilder *loop_begin(Arena *arena);
Arena *loop_arena(const LoopBuilder *b);

/* Appends the kernel as readable text. */
void loop_print(const LoopBuilder *b, Text *text);

/* Appends the kernel's SPIR-V, and its LLVM IR unless `llvm_ir` is NULL. Opens the LLVM plug-in on
 * first use. It is thread-safe, and never unwinds. */
lt_status loop_to_spirv(const LoopBuilder *b, const char *entry_point, Text *spirv, Text *llvm_ir);

/* ---- The kernel's interface. Arguments are numbered as they are declared, which may happen at
 * any point, and can be used anywhere after that. Buffers may overlap. */

Value loop_buffer_argument(LoopBuilder *b, ScalarType element);
Value loop_scalar_argument(LoopBuilder *b, ScalarType type);
void loop_require_group_size(LoopBuilder *b, int x, int y, int z);

/* Each is a TYPE_I64; `axis` is 0, 1 or 2. */
Value loop_group_id(LoopBuilder *b, int axis);
Value loop_group_count(LoopBuilder *b, int axis);
Value loop_local_id(LoopBuilder *b, int axis);

/* Sub-groups. The size must be one that the device offers; by default its compiler chooses. */
void loop_require_subgroup_size(LoopBuilder *b, int size);
/* A TYPE_I32 that numbers a group's items sub-group by sub-group, as local ids need not. */
Value loop_subgroup_order(LoopBuilder *b);
/* The scalar `x` of the item whose number in that order differs from this one's by the bits of
 * `mask`, which is below the size of a sub-group. Every item of the work-group must reach it. */
Value loop_exchange(LoopBuilder *b, Value x, int mask);

/* Every item of the work-group must reach it. It orders their accesses to local memory. */
void loop_barrier(LoopBuilder *b);
/* The same, for their accesses to buffers too. */
void loop_global_barrier(LoopBuilder *b);

/* ---- Constants. They are scalars until splat. */

Value loop_int(int64_t value);
Value loop_float(double value);
Value loop_bool(bool value);
Value loop_number(ScalarType type, double value);
Value loop_constant(ScalarType type, uint64_t bits);

/* Whether it is the integer constant `number`. */
bool loop_is_int(Value value, int64_t number);

/* ---- Control flow. loop_end closes the innermost loop_for, loop_repeat or loop_if. */

/* Yields begin, begin + step, ... while that is less than `end`. The step is positive. */
Value loop_for(LoopBuilder *b, Value begin, Value end, Value step);
/* The same, if `begin` is less than `end`. With no way around the loop it compiles sooner, and the
 * register allocator has no two sets of values to reconcile, for which it may spill inside it. */
Value loop_for_nonempty(LoopBuilder *b, Value begin, Value end, Value step);
/* Runs until a loop_break_if, which leaves the innermost loop of either kind. */
void loop_repeat(LoopBuilder *b);
void loop_break_if(LoopBuilder *b, Value condition);
void loop_if(LoopBuilder *b, Value condition);
void loop_else(LoopBuilder *b);
void loop_end(LoopBuilder *b);

/* A register that carries a value (or a pointer) across iterations and out of branches. */
typedef struct Variable {
  Value slot;
} Variable;

/* It has the type and the lanes of `initial`. */
Variable loop_variable(LoopBuilder *b, Value initial);
Value loop_get(LoopBuilder *b, Variable variable);
void loop_set(LoopBuilder *b, Variable variable, Value value);

/* ---- Arithmetic. Integers wrap, and floats follow IEEE 754 with no contraction. */

Value loop_add(LoopBuilder *b, Value x, Value y);
Value loop_sub(LoopBuilder *b, Value x, Value y);
Value loop_mul(LoopBuilder *b, Value x, Value y);
/* As in C, down to what is undefined for integers. loop_rem takes only integers. */
Value loop_div(LoopBuilder *b, Value x, Value y);
Value loop_rem(LoopBuilder *b, Value x, Value y);
/* x / y rounded up, for integers x >= 0 and y > 0. */
Value loop_div_up(LoopBuilder *b, Value x, Value y);
Value loop_negate(LoopBuilder *b, Value x);
/* x * y + z, rounded once if they are floats. */
Value loop_fma(LoopBuilder *b, Value x, Value y, Value z);
/* The same, but a CPU with no such instruction rounds twice, and calls no library. */
Value loop_mad(LoopBuilder *b, Value x, Value y, Value z);
/* x < y ? x : y, and x > y ? x : y. So a NaN in either gives y. */
Value loop_min(LoopBuilder *b, Value x, Value y);
Value loop_max(LoopBuilder *b, Value x, Value y);

/* On integers and bools. */
Value loop_and(LoopBuilder *b, Value x, Value y);
Value loop_or(LoopBuilder *b, Value x, Value y);
Value loop_xor(LoopBuilder *b, Value x, Value y);
Value loop_not(LoopBuilder *b, Value x);
/* The count is below the width. A signed type shifts its sign in. */
Value loop_shift_left(LoopBuilder *b, Value x, Value count);
Value loop_shift_right(LoopBuilder *b, Value x, Value count);

/* Only loop_not_equal holds for a NaN. */
Value loop_equal(LoopBuilder *b, Value x, Value y);
Value loop_not_equal(LoopBuilder *b, Value x, Value y);
Value loop_less(LoopBuilder *b, Value x, Value y);
Value loop_less_equal(LoopBuilder *b, Value x, Value y);
Value loop_greater(LoopBuilder *b, Value x, Value y);
Value loop_greater_equal(LoopBuilder *b, Value x, Value y);
Value loop_select(LoopBuilder *b, Value condition, Value if_true, Value if_false);

/* As a C cast does, lane by lane. A float must fit the integer that it is converted to. */
Value loop_convert(LoopBuilder *b, Value x, ScalarType type);
/* The same bits. The lane count changes if the size of a lane does. */
Value loop_bitcast(LoopBuilder *b, Value x, ScalarType type);

/* An OpenCL.std function, such as "sqrt", whose operands and result are of one type. The name must
 * outlive the builder. */
Value loop_call1(LoopBuilder *b, const char *name, Value x);
Value loop_call2(LoopBuilder *b, const char *name, Value x, Value y);

/* The CPU extension's dot products, on whole vectors of TYPE_I32. Each adds to `sum`. */
Value loop_dot_bytes(LoopBuilder *b, Value sum, Value x, Value y);
Value loop_dot_pairs(LoopBuilder *b, Value sum, Value x, Value y);
Value loop_dot_halves(LoopBuilder *b, Value sum, Value x, Value y);
/* `sum` is of TYPE_F32, and each 32 bits of the others are two bfloat16. */
Value loop_dot_bfloat16(LoopBuilder *b, Value sum, Value x, Value y);
/* Fused, on whole vectors of TYPE_F32, and in the register of `sum`. */
Value loop_add_product(LoopBuilder *b, Value sum, Value x, Value y);
Value loop_subtract_product(LoopBuilder *b, Value sum, Value x, Value y);

/* ---- Lanes. A scalar counts as a vector of one lane. */

/* A value that already has those lanes is returned as it is. */
Value loop_splat(LoopBuilder *b, Value x, int lanes);
/* 0, 1, ... lanes - 1, of an integer type. */
Value loop_ramp(LoopBuilder *b, ScalarType type, int lanes);
/* `lane` is an integer below the lane count, and need not be constant. */
Value loop_extract(LoopBuilder *b, Value vector, Value lane);
Value loop_insert(LoopBuilder *b, Value vector, Value lane, Value scalar);
/* Lane i of the result is lane picks[i] of x and y, put end to end. */
Value loop_shuffle(LoopBuilder *b, Value x, Value y, const int *picks, int lanes);
/* Lanes `first` to first + lanes - 1. */
Value loop_slice(LoopBuilder *b, Value vector, int first, int lanes);
Value loop_any(LoopBuilder *b, Value conditions);
Value loop_all(LoopBuilder *b, Value conditions);
/* With the CPU extension: up to the next control flow, each vector that is loaded or stored stands
 * for `copies` neighbours. Only operations on integers, lane by lane, may come between. */
void loop_widen(LoopBuilder *b, int copies);

/* ---- Interleaving. Two independent runs of instructions take turns, so that each hides the
 * other's latency. LLVM keeps much of that order. */

typedef struct Interleaving {
  int32_t first, length;
} Interleaving;

/* Of the runs that begin at these marks and end here. They stay as they are unless both are of one
 * length, and have no control flow or variables. */
Interleaving loop_interleave(LoopBuilder *b, int32_t first, int32_t second);
/* What a value from before has become. */
Value loop_after_interleaving(Interleaving moved, Value value);

/* ---- Memory. An index is an integer that counts elements; a vector needs only their alignment.
 */

/* Uninitialised, aligned to 64 bytes, and there for the whole kernel wherever they are declared. */
Value loop_private_array(LoopBuilder *b, ScalarType element, int64_t count);
Value loop_local_array(LoopBuilder *b, ScalarType element, int64_t count);

/* Lets later private arrays take the memory of those that were declared since the mark. */
int32_t loop_mark(const LoopBuilder *b);
void loop_free_arrays(LoopBuilder *b, int32_t mark);

/* The result may lie outside the array, so long as it is not accessed there. */
Value loop_advance(LoopBuilder *b, Value pointer, Value index);
Value loop_reinterpret(LoopBuilder *b, Value pointer, ScalarType element);
/* The same address in the space that holds all others, for loop_select. Not every GPU has it. */
Value loop_generic(LoopBuilder *b, Value pointer);

Value loop_load(LoopBuilder *b, Value pointer, Value index, int lanes);
void loop_store(LoopBuilder *b, Value pointer, Value index, Value value);

/* Only the first `count` lanes touch memory, and the others read as zero. The count is any integer
 * from 0 up, or no value for all lanes. With one lane these work on any device, as do whole loads
 * and stores; the rest need the CPU extension (extension/cpu_extension.h). */
Value loop_load_first(LoopBuilder *b, Value pointer, Value index, int lanes, Value count);
void loop_store_first(LoopBuilder *b, Value pointer, Value index, Value value, Value count);
/* One element in every lane. With a single use, AVX-512 needs no instruction for it. */
Value loop_load_splat(LoopBuilder *b, Value pointer, Value index, int lanes);
Value loop_gather(LoopBuilder *b, Value pointer, Value indices, Value count);
void loop_scatter(LoopBuilder *b, Value pointer, Value indices, Value value, Value count);
void loop_store_stream(LoopBuilder *b, Value pointer, Value index, Value value);
void loop_prefetch(LoopBuilder *b, Value pointer, Value index);
/* For what is needed only much later: it stays out of the first-level cache. */
void loop_prefetch_far(LoopBuilder *b, Value pointer, Value index);
