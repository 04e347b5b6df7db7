"""Functions whose results share storage with their arguments."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence

from ._arguments import Integers, extents, integer, integers, saturated
from ._convert import handle_of, handles_of
from ._library import MAX_RANK, c, check, checked
from ._read import shape_of
from ._record import record_list
from ._tensor import Operand, Tensor, wrap


def reshape(x: Operand, /, shape: Integers, *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape, where one extent may be -1. A view if one fits."""
    handle = checked(c.lt_copy(handle_of(x))) if copy else handle_of(x)
    return wrap((c.lt_view if copy is False else c.lt_reshape)(handle, *extents(shape)))


def permute_dims(x: Operand, /, axes: Sequence[int]) -> Tensor:
    """A view whose axis i is axis `axes[i]` of `x`."""
    return wrap(c.lt_permute_dims(handle_of(x), *integers(axes)))


def swapaxes(x: Operand, axis1: int, axis2: int, /) -> Tensor:
    """A view with two axes exchanged."""
    return wrap(c.lt_swapaxes(handle_of(x), integer(axis1), integer(axis2)))


def matrix_transpose(x: Operand, /) -> Tensor:
    """A view with the last two axes exchanged."""
    return wrap(c.lt_matrix_transpose(handle_of(x)))


def moveaxis(x: Operand, source: Integers, destination: Integers, /) -> Tensor:
    """A view with some axes in new places, and the others in their order."""
    return wrap(c.lt_moveaxis(handle_of(x), *integers(source), *integers(destination)))


def broadcast_to(x: Operand, /, shape: Integers) -> Tensor:
    """A view that repeats `x` along new leading axes and axes of extent 1. It is read-only."""
    return wrap(c.lt_broadcast_to(handle_of(x), *extents(shape)))


def broadcast_arrays(*arrays: Operand) -> tuple[Tensor, ...]:
    """Views of the tensors in the shape that they have in common."""
    return record_list("lt_broadcast_arrays", len(arrays), *handles_of(arrays))


def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]:
    """The shape that tensors of these shapes would broadcast to."""
    common: tuple[int, ...] = ()
    result, rank = (ctypes.c_int64 * MAX_RANK)(), ctypes.c_size_t()
    for shape in shapes:
        check(c.lt_broadcast_shapes(*extents(common), *extents(shape), result, ctypes.byref(rank)))
        common = tuple(result[: rank.value])
    return common


def expand_dims(x: Operand, /, axis: Integers = 0) -> Tensor:
    """A view with new axes of extent 1, at these places in the result."""
    return wrap(c.lt_expand_dims(handle_of(x), *integers(axis)))


def squeeze(x: Operand, /, axis: Integers | None = None) -> Tensor:
    """A view without these axes of extent 1, or without all such axes."""
    return wrap(c.lt_squeeze(handle_of(x), *integers(axis)))


def flip(x: Operand, /, *, axis: Integers | None = None) -> Tensor:
    """A view that is reversed along these axes, or along all."""
    return wrap(c.lt_flip(handle_of(x), *integers(axis)))


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A view of each position along an axis."""
    handle, axis = handle_of(x), integer(axis)
    shape = shape_of(handle)
    count = shape[axis] if -len(shape) <= axis < len(shape) else 0  # C reports the bad axis.
    return record_list("lt_unstack", count, handle, axis)


def diagonal(x: Operand, /, *, offset: int = 0, axis1: int = -2, axis2: int = -1) -> Tensor:
    """A view of a diagonal of two axes, the last two by default, as a new last axis."""
    return wrap(c.lt_diagonal(handle_of(x), saturated(offset), integer(axis1), integer(axis2)))


def unfold(x: Operand, /, axis: int, size: int, step: int = 1) -> Tensor:
    """A view of the windows of `size` elements, `step` apart. Each lies on a new last axis."""
    return wrap(c.lt_unfold(handle_of(x), integer(axis), integer(size), integer(step)))


def as_strided(x: Operand, /, shape: Integers, strides: Integers, offset: int = 0) -> Tensor:
    """Any view of the storage of `x`. The strides and the offset count elements from its start."""
    layout = *extents(shape), *integers(strides), integer(offset)
    return wrap(c.lt_as_strided(handle_of(x), *layout))
