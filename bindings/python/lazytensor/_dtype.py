"""The data types."""

from __future__ import annotations

import sys


class DType:
    """The type of a tensor's elements. There is one object for each, such as `float32`.

    It equals NumPy's dtype of the same name, which every function takes in its place.
    """

    __module__ = "lazytensor"
    __slots__ = ("_code", "_format", "_kind", "itemsize", "name")

    def __init__(self, name: str, code: int, kind: str, itemsize: int, format: str) -> None:
        self.name = name
        self.itemsize = itemsize
        self._code = code  # its lt_dtype
        self._kind = kind  # as isdtype names it
        self._format = format  # of the struct module, for one number or one part of it

    def __repr__(self) -> str:
        return f"lazytensor.{self.name}"

    def __eq__(self, other: object, /) -> bool:
        return self is (other if type(other) is DType else as_dtype(other))

    __hash__ = object.__hash__

    def __reduce__(self) -> str:
        return self.name


BOOL, SIGNED, UNSIGNED = "bool", "signed integer", "unsigned integer"
REAL, COMPLEX = "real floating", "complex floating"

bool_ = DType("bool", 1, BOOL, 1, "?")
int8 = DType("int8", 2, SIGNED, 1, "b")
int16 = DType("int16", 3, SIGNED, 2, "h")
int32 = DType("int32", 4, SIGNED, 4, "i")
int64 = DType("int64", 5, SIGNED, 8, "q")
uint8 = DType("uint8", 6, UNSIGNED, 1, "B")
uint16 = DType("uint16", 7, UNSIGNED, 2, "H")
uint32 = DType("uint32", 8, UNSIGNED, 4, "I")
uint64 = DType("uint64", 9, UNSIGNED, 8, "Q")
float16 = DType("float16", 10, REAL, 2, "e")
bfloat16 = DType("bfloat16", 11, REAL, 2, "H")
float32 = DType("float32", 12, REAL, 4, "f")
float64 = DType("float64", 13, REAL, 8, "d")
complex64 = DType("complex64", 14, COMPLEX, 8, "f")
complex128 = DType("complex128", 15, COMPLEX, 16, "d")

BY_CODE = {dtype._code: dtype for dtype in tuple(globals().values()) if isinstance(dtype, DType)}
_BY_NAME = {dtype.name: dtype for dtype in BY_CODE.values()}


def dtype_code(dtype: DType | None) -> int:
    """The lt_dtype of an argument. None lets the op choose."""
    return 0 if dtype is None else require_dtype(dtype)._code


def as_dtype(value: object) -> DType | None:
    """What a dtype of ours, or a NumPy dtype or scalar type, stands for."""
    if isinstance(value, DType):
        return value
    numpy = sys.modules.get("numpy")
    is_class = numpy and isinstance(value, type) and issubclass(value, numpy.generic)
    if not numpy or not (is_class or isinstance(value, numpy.dtype)):
        return None
    try:
        return _BY_NAME.get(numpy.dtype(value).name)
    except TypeError:  # An abstract class, such as numpy.floating.
        return None


def require_dtype(value: object) -> DType:
    if (dtype := as_dtype(value)) is None:
        raise TypeError(f"expected a dtype such as lazytensor.float32, not {value!r}")
    return dtype
