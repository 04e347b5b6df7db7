/* The loop IR as text, for dumps: one instruction to a line, indented as it nests. */
#include "lowering/loop/instruction.h"

#include <inttypes.h>

static const char *const opcode_names[OP_COUNT] = {
    [OP_ARGUMENT] = "argument",
    [OP_GROUP_ID] = "group_id",
    [OP_GROUP_COUNT] = "group_count",
    [OP_LOCAL_ID] = "local_id",
    [OP_BARRIER] = "barrier",
    [OP_EXCHANGE] = "exchange",
    [OP_FOR] = "for",
    [OP_REPEAT] = "repeat",
    [OP_BREAK_IF] = "break_if",
    [OP_IF] = "if",
    [OP_ELSE] = "else",
    [OP_END] = "end",
    [OP_VARIABLE] = "variable",
    [OP_GET] = "get",
    [OP_SET] = "set",
    [OP_ADD] = "add",
    [OP_SUB] = "sub",
    [OP_MUL] = "mul",
    [OP_DIV] = "div",
    [OP_REM] = "rem",
    [OP_AND] = "and",
    [OP_OR] = "or",
    [OP_XOR] = "xor",
    [OP_SHIFT_LEFT] = "shift_left",
    [OP_SHIFT_RIGHT] = "shift_right",
    [OP_EQUAL] = "equal",
    [OP_NOT_EQUAL] = "not_equal",
    [OP_LESS] = "less",
    [OP_LESS_EQUAL] = "less_equal",
    [OP_NEGATE] = "negate",
    [OP_SELECT] = "select",
    [OP_CONVERT] = "convert",
    [OP_BITCAST] = "bitcast",
    [OP_SPLAT] = "splat",
    [OP_RAMP] = "ramp",
    [OP_EXTRACT] = "extract",
    [OP_INSERT] = "insert",
    [OP_SHUFFLE] = "shuffle",
    [OP_ANY] = "any",
    [OP_ARRAY] = "array",
    [OP_ADVANCE] = "advance",
    [OP_LOAD] = "load",
    [OP_STORE] = "store",
};

static void print_type(Value value, Text *text) {
  static const char *const types[TYPE_COUNT] = {"void", "bool", "u8",  "u16", "u32", "u64", "i8",
                                                "i16",  "i32",  "i64", "f16", "f32", "f64"};
  static const char *const spaces[] = {"", " global*", " local*", " private*", " generic*"};
  text_printf(text, "%s%s", types[value.type], spaces[value.space]);
  if (value.lanes > 1) text_printf(text, "x%d", value.lanes);
}

static void print_value(Value value, Text *text) {
  if (!value.is_constant)
    text_printf(text, "%%%d", value.id);
  else if (value.type >= TYPE_F32)
    text_printf(text, "%.9g", loop_constant_number(value));
  else if (type_is_signed(value.type))
    text_printf(text, "%" PRId64, (int64_t)value.bits);
  else
    text_printf(text, "%#" PRIx64, value.bits);
}

static void print_instruction(const Instruction *instruction, Text *text) {
  Opcode opcode = instruction->opcode;
  if (value_exists(instruction->result)) {
    text_printf(text, "%%%d: ", instruction->result.id);
    print_type(instruction->result, text);
    text_printf(text, " = ");
  }
  text_printf(text, "%s", opcode_names[opcode] ? opcode_names[opcode] : instruction->name);
  for (int i = 0; i < instruction_operand_count(instruction); i++) {
    text_printf(text, "%s", i ? ", " : " ");
    print_value(instruction->operands[i], text);
  }
  if (opcode <= OP_BARRIER || opcode == OP_ARRAY)
    text_printf(text, " %" PRId64, instruction->number);
  if (opcode == OP_FOR && instruction->number) text_printf(text, ", nonempty");
  for (int i = 0; opcode == OP_SHUFFLE && i < instruction->result.lanes; i++)
    text_printf(text, "%s%d", i ? " " : ": ", instruction->picks[i]);
  text_printf(text, "\n");
}

void loop_print(const LoopBuilder *b, Text *text) {
  if (b->group_size[0])
    text_printf(text, "group_size %d, %d, %d\n", b->group_size[0], b->group_size[1],
                b->group_size[2]);
  if (b->subgroup_size) text_printf(text, "subgroup_size %d\n", b->subgroup_size);
  int depth = 0;
  for (int32_t i = 0; i < b->count; i++) {
    Opcode opcode = b->instructions[i].opcode;
    if (opcode == OP_ELSE || opcode == OP_END) depth--;
    text_printf(text, "%*s", 2 * depth, "");
    print_instruction(&b->instructions[i], text);
    if (opcode == OP_FOR || opcode == OP_REPEAT || opcode == OP_IF || opcode == OP_ELSE) depth++;
  }
}
