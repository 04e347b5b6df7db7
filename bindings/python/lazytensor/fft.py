"""The Array API's Fourier transforms, of any length. They are lazy, and run on the device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

from ._arguments import Integers, enum, integer, integers
from ._convert import handle_of
from ._creation import arange
from ._device import DeviceLike
from ._dtype import REAL, DType, float32, require_dtype
from ._elementwise import conj
from ._library import c
from ._manipulation import roll
from ._tensor import Operand, Tensor, wrap

__all__ = [  # noqa: RUF022 (grouped by subject)
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fftn", "ifftn", "rfftn", "irfftn",
    "fftfreq", "rfftfreq", "fftshift", "ifftshift",
]  # fmt: skip

_Norm: TypeAlias = Literal["backward", "ortho", "forward"]
_Axes: TypeAlias = Sequence[int] | None
_OTHER_WAY: dict[str, _Norm] = {"backward": "forward", "forward": "backward"}


def _transform(name: str, x: Operand, s: _Axes, axes: _Axes, norm: str) -> Tensor:
    x = wrap(handle_of(x))
    if s is not None:
        axes = range(-len(s), 0) if axes is None else axes
        if -1 in s and len(s) == len(axes):
            s = [x.shape[axis] if size == -1 else size for size, axis in zip(s, axes, strict=True)]
    options = *integers(s), *integers(axes), enum("norm", norm, "lt_fft_norm")
    return wrap(getattr(c, name)(x._handle, *options))


def _along_one_axis(name: str, x: Operand, n: int | None, axis: int, norm: str) -> Tensor:
    if n is not None and n < 1:
        raise ValueError(f"cannot transform {n} points")
    return _transform(name, x, None if n is None else [n], [axis], norm)


def fft(x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward") -> Tensor:
    """The discrete Fourier transform along an axis, which is first cut or padded to `n` points."""
    return _along_one_axis("lt_fftn", x, n, axis, norm)


def ifft(
    x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of fft."""
    return _along_one_axis("lt_ifftn", x, n, axis, norm)


def rfft(
    x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
) -> Tensor:
    """The first n // 2 + 1 frequencies of a real signal."""
    return _along_one_axis("lt_rfftn", x, n, axis, norm)


def irfft(
    x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of rfft, with `n` points: by default an even number."""
    return _along_one_axis("lt_irfftn", x, n, axis, norm)


def hfft(
    x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
) -> Tensor:
    """The real transform of a Hermitian signal, given by its first half."""
    return irfft(conj(x), n=n, axis=axis, norm=_OTHER_WAY.get(norm, norm))


def ihfft(
    x: Operand, /, *, n: int | None = None, axis: int = -1, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of hfft."""
    return conj(rfft(x, n=n, axis=axis, norm=_OTHER_WAY.get(norm, norm)))


def fftn(x: Operand, /, *, s: _Axes = None, axes: _Axes = None, norm: _Norm = "backward") -> Tensor:
    """The transform along several axes, of the sizes `s`, where -1 keeps an extent."""
    return _transform("lt_fftn", x, s, axes, norm)


def ifftn(
    x: Operand, /, *, s: _Axes = None, axes: _Axes = None, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of fftn."""
    return _transform("lt_ifftn", x, s, axes, norm)


def rfftn(
    x: Operand, /, *, s: _Axes = None, axes: _Axes = None, norm: _Norm = "backward"
) -> Tensor:
    """The transform of a real signal, with half the frequencies of the last of the axes."""
    return _transform("lt_rfftn", x, s, axes, norm)


def irfftn(
    x: Operand, /, *, s: _Axes = None, axes: _Axes = None, norm: _Norm = "backward"
) -> Tensor:
    """The inverse of rfftn. `s` are the sizes of the result."""
    return _transform("lt_irfftn", x, s, axes, norm)


def _frequencies(steps: Tensor, n: int, d: float, dtype: DType | None) -> Tensor:
    dtype = float32 if dtype is None else require_dtype(dtype)
    if dtype._kind != REAL:
        raise TypeError(f"frequencies are floats, not {dtype.name}")
    if n < 1:
        raise ValueError(f"cannot transform {n} points")
    wide = steps.astype(dtype if dtype.itemsize >= float32.itemsize else float32)
    return (wide * (1 / (n * d))).astype(dtype)


def fftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """The frequency of each result of fft, for samples that are `d` apart."""
    steps = (arange(integer(n), device=device) + n // 2) % n - n // 2
    return _frequencies(steps, n, d, dtype)


def rfftfreq(
    n: int, /, *, d: float = 1.0, dtype: DType | None = None, device: DeviceLike = None
) -> Tensor:
    """The frequency of each result of rfft."""
    return _frequencies(arange(integer(n) // 2 + 1, device=device), n, d, dtype)


def _shifted(x: Operand, axes: Integers | None, sign: int) -> Tensor:
    x = wrap(handle_of(x))
    listed = range(x.ndim) if axes is None else [axes] if isinstance(axes, int) else axes
    shifts = [sign * (x.shape[axis] // 2) for axis in listed]
    return roll(x, shifts, axis=listed) if shifts else x.copy()


def fftshift(x: Operand, /, *, axes: Integers | None = None) -> Tensor:
    """`x` with the frequency 0 moved to the middle."""
    return _shifted(x, axes, 1)


def ifftshift(x: Operand, /, *, axes: Integers | None = None) -> Tensor:
    """The inverse of fftshift."""
    return _shifted(x, axes, -1)
