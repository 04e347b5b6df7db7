"""Reads from bytecode which names some code can use."""

from __future__ import annotations

import dis
from functools import lru_cache
from itertools import dropwhile
from types import CodeType, FrameType
from typing import NamedTuple

_VARIABLE_OPS = {
    f"{op}_{scope}" for op in ("LOAD", "STORE", "DELETE") for scope in ("GLOBAL", "NAME")
}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_CALLS = {"PRECALL", "CALL"}


class Names(NamedTuple):
    variables: frozenset[str]  # Globals and builtins.
    attributes: frozenset[tuple[str | None, str]]  # Each with the global that its dots start from.
    imports: frozenset[tuple[str, int]]  # Each module, and the number of dots before it.


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


@lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """Leaves out the functions that the code defines."""
    variables: set[str] = set()
    attributes: set[tuple[str | None, str]] = set()
    imports: set[tuple[str, int]] = set()
    root = None
    instructions = _instructions(code)
    for place, instruction in enumerate(instructions):
        op, name = instruction.opname, instruction.argval
        if instruction.is_jump_target or op not in _ATTRIBUTE_LOADS:
            root = name if op == "LOAD_GLOBAL" else None
        if op in _VARIABLE_OPS:
            variables.add(name)
        elif op == "IMPORT_NAME":
            imports.add((name, instructions[place - 2].argval))
        elif op == "MATCH_CLASS":
            attributes.add((None, "__match_args__"))
        elif instruction.opcode in dis.hasname:
            attributes.add((root, name))
    return Names(frozenset(variables), frozenset(attributes), frozenset(imports))


def looked_up_global(frame: FrameType) -> str | None:
    """The name, if the frame is at `globals()[name]` or `globals().get(name, constant)`."""
    later = (each for each in _instructions(frame.f_code) if each.offset > frame.f_lasti)
    following = [*dropwhile(lambda each: each.opname in _CALLS, later), None, None, None]
    key, after, *rest = following
    if key and key.opname in _ATTRIBUTE_LOADS and key.argval == "get":
        key, after = after, rest[1] if rest[0] and rest[0].opname == "LOAD_CONST" else rest[0]
        is_used = after and after.opname in _CALLS
    else:
        is_used = after and (after.opname == "BINARY_SUBSCR" or after.argrepr == "[]")
    name = _loaded(frame, key) if key and is_used else None
    return name if isinstance(name, str) else None


def seeds_a_random_state(frame: FrameType) -> bool:
    """Whether the frame is at `RandomState(seed)`, with an integer in a constant or a variable."""
    earlier = [each for each in _instructions(frame.f_code) if each.offset <= frame.f_lasti]
    steps = [each for each in earlier if each.opname not in (*_CALLS, "PUSH_NULL", "KW_NAMES")]
    is_at_call = len(steps) > 1 and steps[-2].argval == "RandomState" and earlier[-1].argval == 1
    return is_at_call and isinstance(_loaded(frame, steps[-1]), int)


def _loaded(frame: FrameType, instruction: dis.Instruction) -> object:
    """The constant or the variable that an instruction loads, else None."""
    op, name = instruction.opname, instruction.argval
    if op in ("LOAD_CONST", "LOAD_SMALL_INT"):
        return name
    if op == "LOAD_GLOBAL":
        return frame.f_globals.get(name)
    return frame.f_locals.get(name) if op.startswith(("LOAD_FAST", "LOAD_DEREF")) else None
