#!/usr/bin/env python3
"""Writes the files that are generated from the op table, or checks that they are up to date."""

import argparse
import sys
import textwrap
from collections.abc import Iterable, Iterator

from op_table import KINDS, ROOT, CFunction, Op, Table, read_table

WIDTH = 100
NOTICE = "Generated from src/ops/ops.toml by tools/generate_ops.py."
HEADER = "include/lazytensor.h"
REGION_BEGIN = "/* BEGIN GENERATED OPS */"
REGION_END = "/* END GENERATED OPS */"


def c_list(opening: str, items: Iterable[str], closing: str) -> str:
    """Fills lines with the items, aligned after `opening` unless that leaves too little room."""
    words = ", ".join(item.replace(" ", "\0") for item in items) + closing.replace(" ", "\0")
    indent = " " * (len(opening) if len(opening) < WIDTH * 2 // 3 else 6)
    filled = textwrap.fill(
        words, WIDTH, initial_indent=opening, subsequent_indent=indent, break_long_words=False
    )
    return filled.replace("\0", " ")


def c_comment(text: str) -> str:
    filled = textwrap.fill(f"{text}\0*/", WIDTH, initial_indent="/* ", subsequent_indent=" * ")
    return filled.replace("\0", " ")


def c_prototype(function: CFunction, prefix: str, closing: str) -> str:
    result = function.result if function.result.endswith("*") else function.result + " "
    declarations = (parameter.declaration for parameter in function.parameters)
    return c_list(f"{prefix}{result}{function.name}(", declarations, closing)


def header_comment(op: Op) -> str:
    optional = [f"`{name}`" for kind, name in op.parameters if kind == "tensor?"]
    takes = "" if op.dtypes == KINDS else f" Takes {', '.join(op.dtypes)}."
    return c_comment(op.doc + takes + (f" May be NULL: {', '.join(optional)}." if optional else ""))


def header(table: Table) -> Iterator[str]:
    text = (ROOT / HEADER).read_text()
    yield text[: text.index(REGION_BEGIN)] + REGION_BEGIN
    yield f"/* {NOTICE} */\n/* clang-format off */"
    for name, members in table.enums.items():
        values = (f"  LT_{name}_{member} = {i}".upper() for i, member in enumerate(members))
        yield f"\ntypedef enum lt_{name} {{\n" + ",\n".join(values) + f"\n}} lt_{name};"
    for title, ops in table.families.items():
        yield f"\n/* ---- {title} ---- */"
        for op in ops:
            yield "\n" + header_comment(op)
            yield from (c_prototype(function, "LT_API ", ");") for function in op.functions())
    yield "\n/* clang-format on */"
    yield text[text.index(REGION_END) :].rstrip("\n")


def wrappers(table: Table) -> Iterator[str]:
    yield f"/* The _out and _inplace wrappers. {NOTICE} */"
    yield '/* clang-format off */\n#include "ops/variant.h"'
    for op in table.ops:
        arguments = [parameter.name for parameter in op.functional().parameters]
        for variant in op.variants:
            destination = "out" if variant == "out" else arguments[0]
            yield "\n" + c_prototype(op.wrapper(variant), "", ") {")
            yield c_list(f"  lt_tensor *result = lt_{op.name}(", arguments, ");")
            yield f"  return variant_finish_{variant}(__func__, result, {destination});\n}}"


def python_signatures(table: Table) -> Iterator[str]:
    yield f'"""The ops as ctypes sees them. {NOTICE}"""'
    yield "\n# fmt: off\n# ruff: noqa: E501\n"
    yield "# The members of each enum, in the order of their values."
    yield "ENUMS: dict[str, tuple[str, ...]] = {"
    yield from (f"    'lt_{name}': {tuple(members)}," for name, members in table.enums.items())
    yield "}\n\n# The C types of each function: its result, then its parameters."
    yield "SIGNATURES: dict[str, tuple[str, ...]] = {"
    for function in (function for op in table.ops for function in op.functions()):
        types = (function.result, *(parameter.type for parameter in function.parameters))
        yield f"    {function.name!r}: {types},"
    yield "}\n\n# What each op computes."
    yield "DOCS: dict[str, str] = {"
    yield from (f"    {op.name!r}: {op.doc!r}," for op in table.ops)
    yield "}"


REFERENCE_PREAMBLE = f"""# Op reference

<!-- {NOTICE} -->

Each op is the C function `lt_<name>`, declared in `include/lazytensor.h`. A parameter marked `?`
may be NULL, and one marked `[]` is a pointer and a count. The variants are `lt_<name>_out`, which
writes to one more tensor, and `lt_<name>_inplace`, which writes to the first.
[Semantics](semantics.md) has the rules that all ops share."""


def reference(table: Table) -> Iterator[str]:
    marks = dict.fromkeys(("tensors", "subscripts", "shape", "ints", "floats"), "[]")
    marks["tensor?"] = "?"
    yield REFERENCE_PREAMBLE
    for title, ops in table.families.items():
        yield f"\n## {title}\n\n| op | result | dtypes | variants |\n|---|---|---|---|"
        for op in ops:
            parameters = ", ".join(name + marks.get(kind, "") for kind, name in op.parameters)
            results = f" -> {', '.join(op.results)}" if op.results != ("tensor",) else ""
            doc = op.doc.replace("|", "\\|").replace("*", "\\*")
            dtypes = "all" if op.dtypes == KINDS else ", ".join(op.dtypes)
            variants = ", ".join(op.variants)
            yield f"| `{op.name}({parameters}){results}` | {doc} | {dtypes} | {variants} |"


def test_call(op: Op) -> Iterator[str]:
    """A function that calls any variant of the op, with arguments as tests/ops/calls.h has them."""
    arguments = []
    for i, parameter in enumerate(op.parameters):
        first, *count = parameter.in_c()
        member = {"lt_tensor *": "tensor", "double": "real"}.get(first.type)
        member = member or ("items" if first.type.endswith("*") else "integer")
        argument = f"call->arguments[{i}]"
        arguments += [f"{argument}.{member}", *(f"{argument}.count" for _ in count)]
    if op.results == ("list",):
        arguments += ["call->results", "LIST_LENGTH"]
    elif len(op.results) > 1:
        arguments += [f"call->results + {i}" for i in range(len(op.results))]
    listed = ", ".join(arguments)
    yield f"\nstatic lt_status call_{op.name}(Call *call) {{"
    for variant in op.variants:
        out = ", call->out" if variant == "out" else ""
        wrapper = f"lt_{op.name}_{variant}({listed}{out})"
        yield f"  if (call->variant == {variant.upper()}) return {wrapper};"
    functional = f"lt_{op.name}({listed})"
    if op.results == ("tensor",):
        functional = f"(call->results[0] = {functional}) ? LT_OK : lt_last_status()"
    yield f"  return {functional};\n}}"


def test_calls(table: Table) -> Iterator[str]:
    yield f"/* Every op, for tests to walk. {NOTICE} */"
    yield '/* clang-format off */\n#include "calls.h"'
    for op in table.ops:
        yield from test_call(op)
    yield "\nconst OpEntry op_entries[] = {"
    for op in table.ops:
        variants = " | ".join(("functional", *op.variants)).upper()
        parameters = ", ".join(f'{{"{kind}", "{name}"}}' for kind, name in op.parameters)
        kinds = " ".join(op.dtypes)
        yield f'  {{"{op.name}", call_{op.name}, {variants}, "{kinds}", {{{parameters}}}}},'
    yield "};\n\nconst int op_entry_count = sizeof op_entries / sizeof *op_entries;"


OUTPUTS = {
    HEADER: header,
    "src/ops/wrappers.c": wrappers,
    "bindings/python/lazytensor/_op_signatures.py": python_signatures,
    "docs/ops.md": reference,
    "tests/ops/calls.c": test_calls,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    check = parser.parse_args().check
    table = read_table()
    stale = []
    for name, generate in OUTPUTS.items():
        path, text = ROOT / name, "\n".join(generate(table)) + "\n"
        if not path.exists() or path.read_text() != text:
            stale.append(name)
            if not check:
                path.write_text(text)
    if check and stale:
        print(f"Out of date: {', '.join(stale)}. Run tools/generate_ops.py.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
