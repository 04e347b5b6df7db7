/* What the elementwise primitives mean, as loop IR, for every schedule and any number of lanes.
 *
 * A dtype has a memory form, which buffers and scalar arguments hold, and a register form, which
 * everything here computes on. They differ for three dtypes:
 *
 *   dtype               in memory                      in registers
 *   bool                TYPE_U8, true unless zero      TYPE_BOOL
 *   float16, bfloat16   TYPE_U16                       TYPE_F32, holding a value of the dtype
 */
#pragma once

#include "ir/dtype.h"
#include "ir/prim.h"
#include "lowering/loop/builder.h"

ScalarType arithmetic_memory_type(lt_dtype dtype);
ScalarType arithmetic_register_type(lt_dtype dtype);

/* From the memory form to the register form. */
Value arithmetic_decode(LoopBuilder *b, lt_dtype dtype, Value stored);
/* And back. Any float32 may be encoded as a 16-bit float: it is rounded to nearest. */
Value arithmetic_encode(LoopBuilder *b, lt_dtype dtype, Value value);

/* A load or a store with that conversion, for a kernel's own arrays. */
Value arithmetic_load(LoopBuilder *b, lt_dtype dtype, Value array, Value index, int lanes);
void arithmetic_store(LoopBuilder *b, lt_dtype dtype, Value array, Value index, Value value);

/* The scalar whose memory form is `bits`, in register form. */
Value arithmetic_constant(LoopBuilder *b, lt_dtype dtype, uint64_t bits);

/* Applies an elementwise primitive other than PRIM_CHECK_INDEX. `dtype` is the result's, and
 * `operand_dtype` the first operand's. Scalars and vectors may be mixed, and it pays to leave a
 * scalar unsplat: the result is a scalar if all operands are, and powers have fast paths. No
 * value in any lane can trap. */
Value arithmetic_apply(LoopBuilder *b, Prim prim, uint64_t attribute, lt_dtype dtype,
                       lt_dtype operand_dtype, const Value *operands);

/* 1 + exp(x) in float32, as in a logistic function. It has the bits of those two steps, and three
 * quarters of their instructions. */
Value arithmetic_one_plus_exp(LoopBuilder *b, Value x);

/* exp(x) in float32, with the bits of MATH_EXP from 2^-125 up. No result is subnormal. */
Value arithmetic_normal_exp(LoopBuilder *b, Value x);

/* A `combiner` is the attribute of a reduction, a scan or a scatter. */

/* The scalar that changes nothing when combined. That of a float sum is +0.0. */
Value arithmetic_identity(Prim combiner, lt_dtype dtype);
/* COMBINE_REPLACE gives y. */
Value arithmetic_combine(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value x, Value y);
/* Combines a vector's lanes into a scalar, by halves. */
Value arithmetic_combine_lanes(LoopBuilder *b, Prim combiner, lt_dtype dtype, Value vector);

/* Of float32. */
enum { MANTISSA_BITS = 23, EXPONENT_BIAS = 127 };

/* The float32 whose exponent field is the low bits of `biased`. */
Value arithmetic_power_of_two(LoopBuilder *b, Value biased);
