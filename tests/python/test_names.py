"""The public names and their signatures are frozen, documented, and agree with the C header."""

import inspect
import re
from pathlib import Path

import lazytensor as lt
from lazytensor import _op_signatures, _signatures
from lazytensor._numpy_methods import NumPyMethods

ROOT = Path(__file__).parents[2]
BASELINE = ROOT / "bindings" / "python" / "public_names.txt"
MODULES = [lt, lt.debug, lt.fft, lt.linalg, lt.metrics, lt.nn, lt.random]
CLASSES = [lt.Device, lt.DType, lt.Quantized, lt.SavedProgram, lt.Tensor, lt.custom_vjp]
# What the interpreter adds to a class, which differs between its versions.
IMPLICIT = re.compile(r"__(annot.*|doc|module|slot.*|firstlineno|static_attributes)__|_[a-z].*")


def public_objects():
    for module in MODULES:
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)
    for cls in CLASSES:
        inherited = vars(NumPyMethods) if cls is lt.Tensor else {}
        for name, value in {**inherited, **vars(cls)}.items():
            if not IMPLICIT.fullmatch(name):
                yield f"lazytensor.{cls.__name__}.{name}", value


def describe(name, value):
    if not inspect.isfunction(value):
        return name
    parameters = inspect.signature(value).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return f"{name}{inspect.Signature(bare)}"


def current_names():
    return sorted(describe(name, value) for name, value in public_objects())


def test_the_public_names_are_those_of_the_baseline():
    """After adding a name, run this file as a script. No line may ever go."""
    assert current_names() == BASELINE.read_text().splitlines()


def test_every_public_function_has_a_docstring():
    functions = [getattr(module, name) for module in MODULES for name in module.__all__]
    assert [f.__name__ for f in functions if inspect.isfunction(f) and not f.__doc__] == []


def test_every_op_of_the_table_has_a_function_that_takes_out_if_the_op_does():
    by_syntax = {"arange_f64", "assign", "copy", "index", "index_assign", "select", "slice", "view"}
    for op in _op_signatures.DOCS.keys() - by_syntax:
        family, _, name = op.partition("_")
        homes = [getattr(lt, family)] if family in ("linalg", "random") else [lt, lt.nn, lt.fft]
        name = name if len(homes) == 1 else op
        function = next(getattr(home, name) for home in homes if hasattr(home, name))
        parameters = inspect.signature(function).parameters
        assert ("out" in parameters) == (f"lt_{op}_out" in _op_signatures.SIGNATURES), op


def c_type(declaration):
    """How ctypes has to pass a type: all pointers are alike."""
    return "*" if "*" in declaration or "callback" in declaration else declaration.split()[0]


def test_the_handwritten_signatures_match_the_header():
    header = (ROOT / "include" / "lazytensor.h").read_text()
    declared = {
        name: [c_type(result), *(c_type(p) for p in parameters.split(",") if p != "void")]
        for result, name, parameters in re.findall(r"\nLT_API ([^(;]*?)(\w+)\(([^;]*)\);", header)
    }
    for name, types in _signatures.SIGNATURES.items():
        assert list(map(c_type, types)) == declared[name], name


if __name__ == "__main__":
    BASELINE.write_text("".join(f"{line}\n" for line in current_names()))
