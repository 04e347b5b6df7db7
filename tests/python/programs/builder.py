"""Grows a program one statement at a time, running it on NumPy to learn shapes and values."""

import math
import random

import numpy as np
from program import NumpyMachine, Statement

MAX_ELEMENTS = 200_000
MAX_RANK = 5

# Below these, floats that hold integers stay exact in whatever order they are summed.
EXACT_LIMITS = {"float16": 2**8, "float32": 2**16, "float64": 2**24}
ROUNDED_LIMIT = 32

# Bands of extents, and how often each is drawn: 1, under a vector, a few vectors, many tasks.
EXTENT_BANDS = {(1, 1): 2, (2, 4): 6, (5, 15): 6, (16, 40): 6, (60, 140): 3, (500, 2100): 1}
DTYPES = {"float32": 12, "int32": 3, "int64": 2, "float64": 2, "uint8": 1, "float16": 1, "bool": 1}


class Unsuitable(Exception):
    """The statement being built cannot be checked against NumPy; another is drawn."""


def require(condition):
    if not condition:
        raise Unsuitable


def storage_of(array):
    return array if array.base is None else array.base


def broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


def fits_in(shape, target):
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(m in (1, n) for m, n in pairs)


class Builder:
    """`form` decides what the program does, and `detail` its extents, scalars and data.

    Programs that differ only in `detail` should mostly share kernels.
    """

    def __init__(self, form_seed, detail_seed):
        self.form = random.Random(form_seed)
        self.detail = random.Random(detail_seed)
        self.machine = NumpyMachine()
        self.program = []
        self.live = []
        self.used = []
        self.rounded_storage = []
        self.extents = [self.detail.randint(*self.weighted(EXTENT_BANDS)) for _ in range(3)]
        self.main_dtype = self.weighted(DTYPES)

    def __getitem__(self, name):
        return self.machine.variables[name]

    def weighted(self, table):
        return self.form.choices(list(table), table.values())[0]

    def chance(self, probability):
        return self.form.random() < probability

    def is_rounded(self, name):
        storage = storage_of(self[name])
        return any(storage is other for other in self.rounded_storage)

    # Choosing operands.

    def pick(self, accept=lambda array: True, kinds="biuf", exact=False):
        """A live variable, most often a recent one."""
        names = [
            name
            for name in self.live
            if self[name].dtype.kind in kinds
            and accept(self[name])
            and not (exact and self.is_rounded(name))
        ]
        require(names)
        # Reductions and indexing drop axes, so that programs would otherwise decay to scalars.
        if self.chance(0.7):
            names = [name for name in names if self[name].ndim > 1] or names
        name = names[-1 - int(len(names) * self.form.random() ** 2.5)]
        self.used.append(name)
        return name

    def pick_or_input(self, shape, dtype, accept=None, exact=False):
        """A variable of this dtype whose shape passes `accept`, or a new input of this shape."""
        accept = accept or (lambda other: other == tuple(shape))
        try:
            require(self.chance(0.75))
            return self.pick(lambda x: x.dtype == dtype and accept(x.shape), exact=exact)
        except Unsuitable:
            name = self.input(shape, dtype)
            self.used.append(name)
            return name

    def pick_destination(self, accept=lambda array: True, kinds="biuf"):
        name = self.pick(lambda x: x.flags.writeable and accept(x), kinds)
        # Keep the destination, or nobody might see the write.
        self.used.remove(name)
        return name

    def scalar(self, dtype):
        if dtype.kind == "b":
            return str(self.chance(0.5))
        value = self.detail.choice([2, 3, 5] if dtype.kind == "u" else [-3, -2, 2, 3])
        return str(float(value) if dtype.kind == "f" else value)

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        if self.chance(0.5):
            return shape
        kept = shape[self.form.randint(0, len(shape)) // 2 :]
        return tuple(1 if self.chance(0.4) else extent for extent in kept)

    def partner(self, shape, dtype, may_grow=True, exact=False):
        """A scalar or a variable that broadcasts with this shape."""
        if self.chance(0.2):
            return self.scalar(dtype)
        accept = broadcasts if may_grow else fits_in
        return self.pick_or_input(self.narrowed(shape), dtype, lambda s: accept(s, shape), exact)

    # Adding statements.

    def emit(self, text):
        statement = Statement(text)
        self.machine.execute(statement)
        self.program.append(statement)

    def input(self, shape, dtype, bounds=()):
        require(math.prod(shape) <= MAX_ELEMENTS)
        arguments = (self.detail.randrange(10**6), tuple(shape), str(dtype), *bounds)
        return self._define(f"data{arguments}", is_view=False, rounded=False)

    def indices(self, shape, extent):
        """An input of valid indices, some of them negative."""
        name = self.input(shape, "int64", (-extent, extent))
        # No other statement may write it, or it would go out of range.
        self.live.remove(name)
        return name

    def view(self, expression):
        return self._define(expression, is_view=True, rounded=self._rounded_operands())

    def compute(self, expression, rounds=False):
        return self._define(expression, is_view=False, rounded=rounds or self._rounded_operands())

    def write(self, destination, text):
        rounded = self._rounded_operands() or self.is_rounded(destination)
        storage = storage_of(self[destination])
        before = storage.copy()
        statement = Statement(text)
        self.machine.execute(statement)
        if not self._checkable(storage, rounded):
            storage[...] = before
            raise Unsuitable
        self.program.append(statement)
        if rounded:
            self.rounded_storage.append(storage)

    def read(self, name):
        self.emit(f"read({name}, exact=False)" if self.is_rounded(name) else f"read({name})")

    def release(self, name):
        self.live.remove(name)
        self.emit(f"del {name}")

    def _rounded_operands(self):
        return any(map(self.is_rounded, self.used))

    def _define(self, expression, is_view, rounded):
        name = f"v{len(self.program)}"
        statement = Statement(f"{name} = {expression}", None if is_view else name)
        self.machine.execute(statement)
        require(self._checkable(self[name], rounded))
        self.program.append(statement)
        self.live.append(name)
        if rounded:
            self.rounded_storage.append(storage_of(self[name]))
        return name

    @staticmethod
    def _checkable(array, rounded):
        if not 0 < array.size <= MAX_ELEMENTS or array.ndim > MAX_RANK:
            return False
        if array.dtype.kind != "f":
            return not rounded
        if rounded:
            return array.itemsize >= 4 and np.abs(array).max() <= ROUNDED_LIMIT
        return np.abs(array).max() <= EXACT_LIMITS[array.dtype.name]
