"""A program is a list of Python statements that run unchanged on NumPy and on lazytensor."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

# Most floats hold small integers and must match exactly. The rest are small and went through
# well-conditioned functions only, so that rounding stays far below this.
ROUNDED_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Statement:
    text: str
    creates: str | None = None  # the variable that gets new storage, if any

    def __post_init__(self):
        object.__setattr__(self, "code", compile(self.text, "<program>", "exec"))


def random_array(seed, shape, dtype, low=-3, high=4):
    values = np.random.default_rng(seed).integers(low, high, shape)
    return np.array(values > 0 if dtype == "bool" else values).astype(dtype)


class Machine:
    """Runs statements on one namespace, and keeps what their `read` calls saw."""

    def __init__(self, xp, control):
        self.reads = []
        self.variables = {
            "xp": xp,
            "data": lambda *arguments: xp.asarray(random_array(*arguments)),
            "read": lambda x, exact=True: self.reads.append((np.array(x), exact)),
            "start": control.eval,
            "sync": control.sync,
            "wait": control.wait,
        }

    def execute(self, statement):
        exec(statement.code, self.variables)

    def run(self, program):
        for statement in program:
            self.execute(statement)
        return self.reads


class NumpyMachine(Machine):
    def __init__(self):
        def nothing(*_):
            pass

        super().__init__(np, SimpleNamespace(eval=nothing, sync=nothing, wait=nothing))

    def execute(self, statement):
        with np.errstate(all="ignore"):
            super().execute(statement)
        # NumPy returns scalars and keeps Fortran order. Both would change what later views alias.
        if name := statement.creates:
            self.variables[name] = np.array(self.variables[name], order="C")


def difference(actual, expected, exact):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    right = actual == expected if exact else np.abs(actual - expected) <= ROUNDED_TOLERANCE
    if right.all():
        return None
    first = tuple(np.argwhere(~right)[0].tolist())
    return (
        f"{np.count_nonzero(~right)} of {right.size} elements differ; "
        f"at {first} got {actual[first]}, expected {expected[first]}"
    )


def disagreement(program, expected_reads):
    """How lazytensor's run of the program differs from NumPy's, or None."""
    import lazytensor

    try:
        reads = Machine(lazytensor, lazytensor).run(program)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    for number, ((actual, _), expected) in enumerate(zip(reads, expected_reads, strict=True)):
        if message := difference(actual, *expected):
            return f"read {number}: {message}"
    return None


def shrink(program, check=disagreement):
    """Drops statements for as long as NumPy still runs the program and `check` still objects."""

    def still_fails(candidate):
        try:
            expected_reads = NumpyMachine().run(candidate)
        except NameError:
            return False
        return check(candidate, expected_reads) is not None

    while True:
        length = len(program)
        for position in reversed(range(length)):
            candidate = program[:position] + program[position + 1 :]
            if still_fails(candidate):
                program = candidate
        if len(program) == length:
            return program


def reproduction(program):
    """The program as a script, to be run in this folder."""
    preamble = [
        "import lazytensor as xp, numpy",
        "from lazytensor import eval as start, sync, wait",
        "from program import random_array",
        "data = lambda *arguments: xp.asarray(random_array(*arguments))",
        "read = lambda x, exact=True: print(numpy.asarray(x))",
    ]
    return "\n".join(preamble + [statement.text for statement in program])
