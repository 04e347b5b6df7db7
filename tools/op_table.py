"""Reads src/ops/ops.toml, and knows how each type of parameter is passed."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
KINDS = ("bool", "integer", "float", "complex")

# For each type, its C parameters. An enum of the table is a type too.
TYPES = {
    "tensor": ["lt_tensor *{}"],
    "tensor?": ["lt_tensor *{}"],
    "tensors": ["lt_tensor *const *{}", "size_t count"],
    "subscripts": ["const lt_subscript *{}", "size_t count"],
    "shape": ["const int64_t *{}", "size_t rank"],
    "ints": ["const int64_t *{}", "size_t {}_count"],
    "floats": ["const double *{}", "size_t {}_count"],
    "int": ["int64_t {}"],
    "float": ["double {}"],
    "bool": ["bool {}"],
    "dtype": ["lt_dtype {}"],
    "device": ["lt_device *{}"],
    "string": ["const char *{}"],
}


class CParameter(NamedTuple):
    declaration: str

    @property
    def name(self) -> str:
        return self.declaration.replace("*", " ").split()[-1]

    @property
    def type(self) -> str:
        return self.declaration.removesuffix(self.name).strip()


class CFunction(NamedTuple):
    name: str
    result: str
    parameters: list[CParameter]


class Parameter(NamedTuple):
    type: str
    name: str

    def in_c(self) -> list[CParameter]:
        parts = TYPES.get(self.type, [f"lt_{self.type} {{}}"])
        return [CParameter(part.format(self.name)) for part in parts]


@dataclass(frozen=True)
class Op:
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[str, ...]
    variants: tuple[str, ...]
    dtypes: tuple[str, ...]
    doc: str

    def functional(self) -> CFunction:
        parameters = [part for parameter in self.parameters for part in parameter.in_c()]
        if self.results == ("list",):
            parameters.append(CParameter("lt_tensor **results"))
            parameters.append(CParameter("size_t results_count"))
        elif len(self.results) > 1:
            parameters += [CParameter(f"lt_tensor **{name}") for name in self.results]
        result = "lt_tensor *" if self.results == ("tensor",) else "lt_status"
        return CFunction(f"lt_{self.name}", result, parameters)

    def wrapper(self, variant: str) -> CFunction:
        out = [CParameter("lt_tensor *out")] if variant == "out" else []
        return CFunction(
            f"lt_{self.name}_{variant}", "lt_status", self.functional().parameters + out
        )

    def functions(self) -> list[CFunction]:
        return [self.functional(), *map(self.wrapper, self.variants)]


class Table(NamedTuple):
    enums: dict[str, list[str]]
    families: dict[str, list[Op]]  # by title

    @property
    def ops(self) -> list[Op]:
        return [op for ops in self.families.values() for op in ops]


def read_op(name: str, fields: dict[str, Any], enums: dict[str, list[str]]) -> Op:
    op = Op(
        name,
        tuple(Parameter(*text.split()) for text in fields["signature"].split(",")),
        tuple(fields.get("results", "tensor").split()),
        tuple(fields["variants"]),
        KINDS if fields["dtypes"] == "all" else tuple(fields["dtypes"].split()),
        fields["doc"],
    )
    unknown = (
        ({parameter.type for parameter in op.parameters} - {*TYPES, *enums})
        | (set(op.variants) - {"out", "inplace"})
        | (set(op.dtypes) - set(KINDS))
    )
    if unknown:
        raise ValueError(f"{name}: unknown {', '.join(sorted(unknown))}")
    if op.variants and op.results != ("tensor",):
        raise ValueError(f"{name}: only an op with one result has variants")
    if "inplace" in op.variants and op.parameters[0].type != "tensor":
        raise ValueError(f"{name}: the first parameter of an in-place op must be a tensor")
    return op


def read_table() -> Table:
    families = tomllib.loads((ROOT / "src/ops/ops.toml").read_text())
    enums = families.pop("enums")
    return Table(
        enums,
        {
            family["title"]: [
                read_op(name, family | op, enums) for name, op in family["ops"].items()
            ]
            for family in families.values()
        },
    )
