/* The instruction list of a kernel, with its interface, control flow and variables. */
#include "lowering/loop/instruction.h"

LoopBuilder *loop_begin(Arena *arena) {
  LoopBuilder *b = arena_allocate(arena, 1, sizeof *b);
  *b = (LoopBuilder){.arena = arena, .scope = NO_SCOPE};
  return b;
}

Arena *loop_arena(const LoopBuilder *b) {
  return b->arena;
}

void loop_require(const LoopBuilder *b, bool holds, const char *rule) {
  if (!holds)
    arena_fail(b->arena, LT_ERROR_COMPILE, "malformed kernel at instruction %d: %s", b->count,
               rule);
}

static bool is_alive(const LoopBuilder *b, Value value) {
  if (value.is_constant) return true;
  if (value.id >= b->count) return false;
  const Instruction *source = &b->instructions[value.id];
  int32_t scope = source->opcode == OP_FOR ? value.id : source->scope;
  return scope == NO_SCOPE || !b->instructions[scope].is_closed;
}

static bool lives_for_whole_kernel(Opcode opcode) {
  return opcode == OP_ARGUMENT || opcode == OP_ARRAY;
}

Value loop_append(LoopBuilder *b, Instruction instruction) {
  for (int i = 0; i < instruction_operand_count(&instruction); i++)
    loop_require(b, is_alive(b, instruction.operands[i]), "a value is used outside its scope");
  Value like = instruction.result;
  loop_require(b, like.lanes <= LOOP_MAX_LANES && !(like.lanes & (like.lanes - 1)),
               "a value has 1, 2, 4, 8 or 16 lanes");
  instruction.result = (Value){like.type, like.lanes, like.space, .id = b->count};
  instruction.scope = lives_for_whole_kernel(instruction.opcode) ? NO_SCOPE : b->scope;
  ARENA_PUSH(b->arena, b->instructions, b->count, instruction);
  return instruction.result;
}

static Value add_argument(LoopBuilder *b, ScalarType type, Space space) {
  loop_require(b, type > TYPE_BOOL, "an argument is a number, or points to numbers");
  Value result = {type, 1, space};
  return loop_append(b,
                     (Instruction){OP_ARGUMENT, .result = result, .number = b->argument_count++});
}

Value loop_buffer_argument(LoopBuilder *b, ScalarType element) {
  return add_argument(b, element, SPACE_GLOBAL);
}

Value loop_scalar_argument(LoopBuilder *b, ScalarType type) {
  return add_argument(b, type, SPACE_NONE);
}

void loop_require_group_size(LoopBuilder *b, int x, int y, int z) {
  b->group_size[0] = x;
  b->group_size[1] = y;
  b->group_size[2] = z;
}

static Value query_launch(LoopBuilder *b, Opcode opcode, int axis) {
  loop_require(b, axis >= 0 && axis < 3, "a launch has three axes");
  return loop_append(b, (Instruction){opcode, .result = loop_typed(TYPE_I64, 1), .number = axis});
}

Value loop_group_id(LoopBuilder *b, int axis) {
  return query_launch(b, OP_GROUP_ID, axis);
}

Value loop_group_count(LoopBuilder *b, int axis) {
  return query_launch(b, OP_GROUP_COUNT, axis);
}

Value loop_local_id(LoopBuilder *b, int axis) {
  return query_launch(b, OP_LOCAL_ID, axis);
}

void loop_barrier(LoopBuilder *b) {
  loop_append(b, (Instruction){OP_BARRIER});
}

void loop_global_barrier(LoopBuilder *b) {
  loop_append(b, (Instruction){OP_BARRIER, .number = 1});
}

static Value open_scope(LoopBuilder *b, Instruction opener) {
  Value result = loop_append(b, opener);
  b->scope = result.id;
  return result;
}

static Opcode close_scope(LoopBuilder *b) {
  loop_require(b, b->scope != NO_SCOPE, "there is nothing to end");
  Instruction *opener = &b->instructions[b->scope];
  opener->is_closed = true;
  b->scope = opener->scope;
  return opener->opcode;
}

static Value open_for(LoopBuilder *b, Instruction opener) {
  loop_unify(b, opener.operands, 3);
  opener.result = opener.operands[0];
  loop_require(b, type_is_integer(opener.result.type) && opener.result.lanes == 1,
               "a loop counts in scalar integers");
  return open_scope(b, opener);
}

Value loop_for(LoopBuilder *b, Value begin, Value end, Value step) {
  return open_for(b, (Instruction){OP_FOR, .operands = {begin, end, step}});
}

Value loop_for_nonempty(LoopBuilder *b, Value begin, Value end, Value step) {
  return open_for(b, (Instruction){OP_FOR, .operands = {begin, end, step}, .number = true});
}

void loop_repeat(LoopBuilder *b) {
  open_scope(b, (Instruction){OP_REPEAT});
}

static void require_condition(const LoopBuilder *b, Value condition) {
  loop_require(b, condition.type == TYPE_BOOL && condition.lanes == 1,
               "a branch needs a scalar bool");
}

static bool is_in_loop(const LoopBuilder *b) {
  for (int32_t scope = b->scope; scope != NO_SCOPE; scope = b->instructions[scope].scope) {
    Opcode opcode = b->instructions[scope].opcode;
    if (opcode == OP_FOR || opcode == OP_REPEAT) return true;
  }
  return false;
}

void loop_break_if(LoopBuilder *b, Value condition) {
  require_condition(b, condition);
  loop_require(b, is_in_loop(b), "a break needs a loop");
  loop_append(b, (Instruction){OP_BREAK_IF, .operands = {condition}});
}

void loop_if(LoopBuilder *b, Value condition) {
  require_condition(b, condition);
  open_scope(b, (Instruction){OP_IF, .operands = {condition}});
}

void loop_else(LoopBuilder *b) {
  loop_require(b, close_scope(b) == OP_IF, "an else needs an if");
  open_scope(b, (Instruction){OP_ELSE});
}

void loop_end(LoopBuilder *b) {
  close_scope(b);
  loop_append(b, (Instruction){OP_END});
}

Variable loop_variable(LoopBuilder *b, Value initial) {
  Variable variable = {loop_append(b, (Instruction){OP_VARIABLE, .result = initial})};
  loop_set(b, variable, initial);
  return variable;
}

Value loop_get(LoopBuilder *b, Variable variable) {
  loop_require(b, value_exists(variable.slot), "a variable was never declared");
  return loop_append(b,
                     (Instruction){OP_GET, .result = variable.slot, .operands = {variable.slot}});
}

void loop_set(LoopBuilder *b, Variable variable, Value value) {
  value = loop_conform(b, value, variable.slot);
  loop_append(b, (Instruction){OP_SET, .operands = {variable.slot, value}});
}
