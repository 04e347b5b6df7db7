/* How a kernel is stored: a flat list of instructions, in which openers and ends nest. Only this
 * folder and the LLVM plug-in look inside. */
#pragma once

#include "lowering/loop/builder.h"

typedef enum Opcode {
  OP_ARGUMENT, /* `number` is its position */
  OP_GROUP_ID, /* `number` is the axis */
  OP_GROUP_COUNT,
  OP_LOCAL_ID,
  OP_BARRIER,        /* `number` is 1 if it covers buffers */
  OP_SUBGROUP_QUERY, /* the SPIR-V built-in `name` */
  OP_EXCHANGE,       /* (word, mask) */

  OP_FOR, /* (begin, end, step); `number` is whether it is known to run */
  OP_REPEAT,
  OP_BREAK_IF,
  OP_IF,
  OP_ELSE,
  OP_END,
  OP_VARIABLE,
  OP_GET, /* (variable) */
  OP_SET, /* (variable, value) */

  OP_ADD,
  OP_SUB,
  OP_MUL,
  OP_DIV,
  OP_REM,
  OP_AND,
  OP_OR,
  OP_XOR,
  OP_SHIFT_LEFT,
  OP_SHIFT_RIGHT,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_LESS,
  OP_LESS_EQUAL,
  OP_NEGATE,
  OP_SELECT,
  OP_CONVERT, /* neither type is bool */
  OP_BITCAST, /* of a pointer too, to another type or to the generic space */
  OP_CALL,    /* the OpenCL.std function `name` */

  OP_SPLAT,
  OP_RAMP,
  OP_EXTRACT, /* (vector, lane) */
  OP_INSERT,  /* (vector, lane, scalar) */
  OP_SHUFFLE, /* (x, y), by `picks` */
  OP_ANY,

  OP_ARRAY,     /* of `number` elements */
  OP_ADVANCE,   /* (pointer, index) */
  OP_LOAD,      /* (pointer) */
  OP_STORE,     /* (pointer, value) */
  OP_EXTENSION, /* the CPU extension's function `name` */
  OP_COUNT
} Opcode;

enum { LOOP_MAX_OPERANDS = 4, LOOP_ARRAY_ALIGNMENT = 64, NO_SCOPE = -1 };

typedef struct Instruction {
  Opcode opcode;
  int32_t scope;  /* the opener whose end also ends the life of the result */
  bool is_closed; /* this is an opener that has ended */
  bool is_free;   /* this is an array that a later one may be */
  Value result;
  Value operands[LOOP_MAX_OPERANDS]; /* up to the first that does not exist */
  union {
    int64_t number;
    const char *name;
    const int *picks;
  };
} Instruction;

struct LoopBuilder {
  Arena *arena;
  Instruction *instructions;
  int32_t count, argument_count;
  int32_t scope;                    /* the innermost opener that has not ended */
  int group_size[3], subgroup_size; /* zeros unless they are required */
};

static inline int instruction_operand_count(const Instruction *instruction) {
  int count = 0;
  while (count < LOOP_MAX_OPERANDS && value_exists(instruction->operands[count]))
    count++;
  return count;
}

/* The type of a value, for use as the `result` of an instruction to be appended. */
static inline Value loop_typed(ScalarType type, int lanes) {
  return (Value){.type = type, .lanes = (uint8_t)lanes};
}

/* Of `instruction.result` only the type, the lanes and the space count. */
Value loop_append(LoopBuilder *b, Instruction instruction);

/* A broken rule is a fault of the schedule, so the kernel fails to compile. */
void loop_require(const LoopBuilder *b, bool holds, const char *rule);

/* Gives `count` values one type and one lane count, as builder.h describes. */
void loop_unify(LoopBuilder *b, Value *values, int count);
/* Gives a value the type and the lanes of `model`, by the same allowances. */
Value loop_conform(LoopBuilder *b, Value value, Value model);

/* The number in a constant that is not a TYPE_F16. */
double loop_constant_number(Value constant);
