"""Grows a program one statement at a time, running it on the CPU with the shapes of every call.

Values are either exact, and then small multiples of a quarter, or are known to be rounded. A
rounded value has 32 bits or more, and never reaches an op that jumps or whose gradient does.
"""

import contextlib
import random
import re

import torch

from .program import CALLS, VOCABULARY, Data, Program

MAX_ELEMENTS = 4000
MAX_RANK = 5
LIMIT = 256
LIMIT_OF_16_BITS = 16  # Up to here, bfloat16 holds the product of two exact values.
LIMIT_OF_ROUNDED = 64

DTYPES = {
    torch.float32: 20,
    torch.float64: 2,
    torch.float16: 2,
    torch.bfloat16: 2,
    torch.int64: 3,
    torch.int32: 2,
    torch.uint8: 2,
    torch.bool: 1,
    torch.complex64: 1,
}


class Unsuitable(Exception):
    """PyTorch refuses the statement, or does not define its result. Another is drawn."""


def require(condition):
    if not condition:
        raise Unsuitable


def storage_of(tensor):
    return tensor.untyped_storage()._cdata


def is_16_bit_float(dtype):
    return dtype in (torch.float16, torch.bfloat16)


def _places(tensor):
    """Where each element is in the storage."""
    places = [tensor.storage_offset()]
    for extent, stride in zip(tensor.shape, tensor.stride(), strict=True):
        places = [place + i * stride for place in places for i in range(extent)]
    return places


def overlaps_itself(tensor):
    return not tensor.is_contiguous() and len(set(_places(tensor))) < tensor.numel()


def _overlap(a, b):
    if storage_of(a) != storage_of(b):
        return False
    return a.itemsize != b.itemsize or not set(_places(a)).isdisjoint(_places(b))


def _is_checkable(tensor, is_rounded):
    if tensor.numel() > MAX_ELEMENTS or tensor.ndim > MAX_RANK or tensor.dtype == torch.complex32:
        return False
    values = tensor.detach().flatten().tolist()
    if tensor.is_complex():
        values = [part for value in values for part in (value.real, value.imag)]
    if is_rounded:
        is_wide = tensor.itemsize >= 4 and (tensor.is_floating_point() or tensor.is_complex())
        return is_wide and all(abs(value) <= LIMIT_OF_ROUNDED for value in values)
    limit = LIMIT_OF_16_BITS if is_16_bit_float(tensor.dtype) else LIMIT
    return all(abs(value) <= limit and value % 0.25 == 0 for value in set(values))


def _names_in(text):
    return re.findall(r"\b[sxv]\d+\b", text)


class Builder:
    """Storages are named s0, s1..., arguments x0, x1... and the function's variables v0, v1..."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_gradients = self.chance(0.25)
        self.dtypes = {
            dtype: weight
            for dtype, weight in DTYPES.items()
            if not (self.has_gradients and is_16_bit_float(dtype))
        }
        self.main_dtype = torch.float32 if self.has_gradients else self.weighted(self.dtypes)
        self.setup, self.body, self.names, self.rounded = [], [], [], []
        self._replay()

    def __getitem__(self, name):
        """The variable in the first call."""
        return self._calls[0][name]

    def in_each_call(self, name):
        return [variables[name] for variables in self._calls]

    def shapes(self, name):
        return [tuple(tensor.shape) for tensor in self.in_each_call(name)]

    def chance(self, probability):
        return self.random.random() < probability

    def choice(self, *options):
        return self.random.choice(options)

    def weighted(self, table):
        return self.random.choices(list(table), table.values())[0]

    def pick(self, accept=lambda tensor: True):
        """A variable, most often a recent one."""
        names = [name for name in self.names if accept(self[name])]
        require(names)
        return names[-1 - int(len(names) * self.random.random() ** 2)]

    def overlaps(self, a, b):
        return any(map(_overlap, self.in_each_call(a), self.in_each_call(b)))

    @contextlib.contextmanager
    def attempt(self):
        """Undoes all that was added inside, if any of it is unsuitable."""
        lists = (self.setup, self.body, self.names, self.rounded)
        lengths = [len(items) for items in lists]
        self._has_written = False
        try:
            yield
        except Unsuitable:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            if self._has_written:
                self._replay()

    # Adding statements.

    def storage(self, expression):
        name = f"s{len(self.setup)}"
        self._add(self.setup, f"{name} = {expression}")
        return name

    def argument(self, expression):
        name = f"x{sum(name[0] == 'x' for name in self.names)}"
        self._add(self.setup, f"{name} = {expression}")
        self.names.append(name)
        return name

    def define(self, expression, rounds=False, jumps=False):
        name = f"v{len(self.body)}"
        is_rounded = self._reads_rounded(expression)
        require(not (jumps and is_rounded))
        self._add(self.body, f"{name} = {expression}")
        require(not (self.has_gradients and is_16_bit_float(self[name].dtype)))
        require(all(_is_checkable(x, rounds or is_rounded) for x in self.in_each_call(name)))
        self.names.append(name)
        if rounds or is_rounded:
            self.rounded.append(name)
        return name

    def write(self, destination, statement, jumps=False):
        is_rounded = self._reads_rounded(statement)
        require(not (jumps and is_rounded))
        require(not any(map(overlaps_itself, self.in_each_call(destination))))
        # A custom op's write escapes autograd's checks.
        require(not ("bump" in statement and self[destination].requires_grad))
        shapes = self.shapes(destination)
        self._has_written = True
        self._add(self.body, statement)
        require(self.shapes(destination) == shapes)
        for variables in self._calls:
            written = storage_of(variables[destination])
            for name in self.names:
                if storage_of(variables[name]) == written:
                    require(_is_checkable(variables[name], is_rounded))
        if is_rounded:
            self.rounded.append(destination)

    def emit(self, statement):
        self._add(self.body, statement)

    def finish(self):
        """Returns every variable that nothing reads, and some of the others."""
        mentions = _names_in("\n".join(self.body))
        results = [
            name
            for name in self.names
            if (name[0] == "v" and (mentions.count(name) == 1 or self.chance(0.3)))
            or self.chance(0.04)
        ]
        arguments = [name for name in self.names if name[0] == "x"]
        parts = (self.setup, arguments, self.body, results or self.names[-1:])
        return Program(*map(tuple, parts))

    def _reads_rounded(self, text):
        return any(
            storage_of(variables[name]) == storage_of(variables[rounded])
            for rounded in self.rounded
            for name in _names_in(text)
            for variables in self._calls
        )

    def _add(self, lines, line):
        try:
            self._execute(line)
        except (RuntimeError, IndexError, TypeError, ValueError, ZeroDivisionError):
            raise Unsuitable from None
        lines.append(line)

    def _execute(self, line):
        code = compile(line, "<statement>", "exec")
        for variables in self._calls:
            exec(code, variables)

    def _replay(self):
        self._calls = [{**VOCABULARY, "data": Data(call)} for call in range(CALLS)]
        self._execute("\n".join(self.setup + self.body))
