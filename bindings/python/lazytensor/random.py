"""Random numbers, made on the device by a counter-based generator.

Each call takes the next key of one stream, which `seed` restarts. The numbers depend on nothing
else: not on the device, nor on where the syncs fall. A call that is given a `key`, an integer or a
0-d integer tensor, leaves the stream alone.
"""

from __future__ import annotations

import ctypes
from operator import index

from ._arguments import Integers, extents, integer, real_number
from ._convert import handle_of
from ._device import DeviceLike, device_pointer
from ._dtype import DType, dtype_code
from ._library import c
from ._stream import capturing, key_handle
from ._tensor import Operand, Tensor, wrap

__all__ = [
    "bernoulli",
    "get_state",
    "integers",
    "normal",
    "permutation",
    "seed",
    "set_state",
    "uniform",
]


def _unsigned(value: int) -> int:
    if not 0 <= index(value) < 2**64:
        raise ValueError(f"{value} is not between 0 and 2**64 - 1")
    return index(value)


def seed(value: int, /) -> None:
    """Restarts the process's stream."""
    set_state((value, 0))


def get_state() -> tuple[int, int]:
    """The stream's seed, and how many keys were drawn since."""
    value, draws = ctypes.c_uint64(), ctypes.c_uint64()
    c.lt_random_get_state(ctypes.byref(value), ctypes.byref(draws))
    stream = capturing.stream
    if not stream:
        return value.value, draws.value
    stream.was_read |= stream.state is None
    return stream.state or (value.value, draws.value + stream.early_draws)


def set_state(state: tuple[int, int], /) -> None:
    """Returns the stream to what `get_state` gave."""
    value, draws = state
    if capturing.stream:
        capturing.stream.state = _unsigned(value), _unsigned(draws)
    else:
        c.lt_random_set_state(_unsigned(value), _unsigned(draws))


def uniform(
    shape: Integers = (),
    *,
    low: float = 0.0,
    high: float = 1.0,
    dtype: DType | None = None,
    device: DeviceLike = None,
    key: Tensor | int | None = None,
) -> Tensor:
    """Uniform in [low, high); float32 by default."""
    options = dtype_code(dtype), device_pointer(device), key_handle(key)
    return wrap(c.lt_random_uniform(*extents(shape), real_number(low), real_number(high), *options))


def normal(
    shape: Integers = (),
    *,
    mean: float = 0.0,
    std: float = 1.0,
    dtype: DType | None = None,
    device: DeviceLike = None,
    key: Tensor | int | None = None,
) -> Tensor:
    """Normally distributed; float32 by default."""
    options = dtype_code(dtype), device_pointer(device), key_handle(key)
    return wrap(c.lt_random_normal(*extents(shape), real_number(mean), real_number(std), *options))


def integers(
    shape: Integers = (),
    *,
    low: int = 0,
    high: int,
    dtype: DType | None = None,
    device: DeviceLike = None,
    key: Tensor | int | None = None,
) -> Tensor:
    """Uniform integers in [low, high); int64 by default."""
    options = dtype_code(dtype), device_pointer(device), key_handle(key)
    return wrap(c.lt_random_integers(*extents(shape), integer(low), integer(high), *options))


def bernoulli(probability: Operand, /, *, key: Tensor | int | None = None) -> Tensor:
    """For each element, True with that probability."""
    return wrap(c.lt_random_bernoulli(handle_of(probability), key_handle(key)))


def permutation(
    count: int,
    /,
    *,
    dtype: DType | None = None,
    device: DeviceLike = None,
    key: Tensor | int | None = None,
) -> Tensor:
    """0 to count - 1 in a random order; int64 by default."""
    options = dtype_code(dtype), device_pointer(device), key_handle(key)
    return wrap(c.lt_random_permutation(integer(count), *options))
