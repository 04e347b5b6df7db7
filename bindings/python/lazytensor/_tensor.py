"""The Tensor class."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, Protocol, TypeAlias

from ._arguments import integers
from ._convert import NotATensorError, operand
from ._device import Device, device_at, device_pointer
from ._dlpack import HOST_DEVICE, check_stream, dlpack_device, export_dlpack
from ._dtype import SIGNED, UNSIGNED, DType
from ._library import MAX_RANK, Handle, c, check, checked, last_error
from ._numpy_methods import NumPyMethods
from ._printing import format_tensor
from ._read import dtype_of, read_bytes, read_nested, read_numbers, read_numpy, shape_of
from ._subscripts import pack_subscripts

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Operand: TypeAlias = "Tensor | complex | Sequence[Any] | SupportsArray"
_Operator: TypeAlias = "Callable[[Tensor, Operand], Tensor]"

_new = object.__new__
_REVERSED_AXES = [integers(range(rank)[::-1]) for rank in range(MAX_RANK + 1)]


def wrap(handle: Handle) -> Tensor:
    """The Tensor for what a C function returned."""
    if not handle:
        raise last_error()
    tensor = _new(Tensor)
    tensor._handle = handle
    return tensor


def _operator(op: str, *, reflected: bool = False) -> _Operator:
    function = getattr(c, f"lt_{op}")

    # Most ops are recorded here, so it does the work of `operand` and `wrap` for two tensors.
    def method(self: Tensor, other: Operand, /) -> Tensor:
        try:
            peer = other._handle if type(other) is Tensor else operand(other, self)
        except NotATensorError:
            return NotImplemented  # type: ignore[no-any-return]
        handle = function(peer, self._handle) if reflected else function(self._handle, peer)
        if not handle:
            raise last_error()
        result = _new(Tensor)
        result._handle = handle
        return result

    return method


def _in_place_operator(op: str) -> _Operator:
    function = getattr(c, f"lt_{op}_inplace")

    def method(self: Tensor, other: Operand, /) -> Tensor:
        peer = other._handle if type(other) is Tensor else operand(other, self)
        if function(self._handle, peer):
            raise last_error()
        return self

    return method


def _operators(op: str) -> tuple[_Operator, _Operator, _Operator]:
    return _operator(op), _operator(op, reflected=True), _in_place_operator(op)


class Tensor(NumPyMethods):
    """An array whose values are computed when they are needed.

    Make one with `asarray`, `zeros` and the like. Slices and other views share its storage, as in
    NumPy. Reading it, as `numpy.asarray`, `item`, `float` and `print` do, computes it and waits.
    """

    __module__ = "lazytensor"
    __slots__ = ()
    __array_priority__ = 1000.0  # NumPy's operators give way to ours.

    def __init__(self) -> None:
        raise TypeError("make a Tensor with lazytensor.asarray")

    @property
    def dtype(self) -> DType:
        return dtype_of(self._handle)

    @property
    def device(self) -> Device:
        return device_at(c.lt_tensor_device(self._handle) or Device()._pointer)

    @property
    def shape(self) -> tuple[int, ...]:
        return shape_of(self._handle)

    @property
    def ndim(self) -> int:
        return int(c.lt_tensor_rank(self._handle))

    @property
    def size(self) -> int:
        return int(c.lt_tensor_size(self._handle))

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        axes = _REVERSED_AXES[c.lt_tensor_rank(self._handle)]
        return wrap(c.lt_permute_dims(self._handle, *axes))

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes exchanged."""
        return wrap(c.lt_matrix_transpose(self._handle))

    def to_device(self, device: Device | str, /, *, stream: None = None) -> Tensor:
        """This tensor if it is on the device, and otherwise a copy there."""
        if stream is not None:
            raise ValueError("stream must be None")
        pointer = device_pointer(device)
        if pointer == c.lt_tensor_device(self._handle):
            return self
        return wrap(c.lt_to_device(self._handle, pointer))

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self._only_element(ValueError)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return read_nested(self._handle)

    def _only_element(self, error: type[Exception]) -> Any:
        if self.size != 1:
            raise error(f"a tensor of shape {self.shape} is not one number")
        return read_numbers(self._handle)[0]

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Tensor:
        return wrap(c.lt_negative(self._handle))

    def __pos__(self) -> Tensor:
        return wrap(c.lt_positive(self._handle))

    def __abs__(self) -> Tensor:
        return wrap(c.lt_abs(self._handle))

    def __invert__(self) -> Tensor:
        return wrap(c.lt_bitwise_invert(self._handle))

    def __getitem__(self, key: object, /) -> Tensor:
        held: list[Handle] = []
        return wrap(c.lt_index(self._handle, *pack_subscripts(key, held)))

    def __setitem__(self, key: object, value: Operand, /) -> None:
        held: list[Handle] = []
        check(c.lt_index_assign(self._handle, *pack_subscripts(key, held), operand(value, self)))

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("a 0-d tensor has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (wrap(c.lt_select(self._handle, 0, index)) for index in range(len(self)))

    def __contains__(self, value: Operand, /) -> bool:
        matches = checked(c.lt_equal(self._handle, operand(value, self)))
        return bool(wrap(c.lt_any(matches, None, 0, False)))

    def __bool__(self) -> bool:
        return bool(self._only_element(ValueError))

    def __int__(self) -> int:
        return int(self._only_element(TypeError))

    def __float__(self) -> float:
        return float(self._only_element(TypeError))

    def __complex__(self) -> complex:
        return complex(self._only_element(TypeError))

    def __index__(self) -> int:
        if self.dtype._kind not in (SIGNED, UNSIGNED) or self.ndim:
            raise TypeError("only a 0-d integer tensor is an index")
        return int(self)

    def __repr__(self) -> str:
        return format_tensor(self._handle)

    def __format__(self, specification: str, /) -> str:
        return format(self._only_element(TypeError), specification) if specification else str(self)

    def __copy__(self) -> Tensor:
        return wrap(c.lt_copy(self._handle))

    def __deepcopy__(self, memo: object, /) -> Tensor:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (read_bytes(self._handle), self.dtype, self.shape, self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """The values in a new NumPy array. bfloat16 becomes float32."""
        if copy is False:
            raise ValueError("reading a tensor makes a copy; numpy.from_dlpack shares memory")
        values = read_numpy(self._handle)
        return values if dtype is None else values.astype(dtype, copy=False)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"the Array API version {api_version!r} is not supported")
        return sys.modules["lazytensor"]

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Computes the tensor and exports it, with no copy on the CPU and on CUDA devices."""
        own, exported = self.__dlpack_device__(), self
        if dl_device is not None and tuple(dl_device) != own:
            if tuple(dl_device) != HOST_DEVICE or copy is False:
                raise BufferError(f"cannot export from the DLPack device {own} to {dl_device}")
            exported = self.to_device("cpu")
        check_stream(stream, dl_device or own)
        is_versioned = max_version is not None and max_version[0] >= 1
        return export_dlpack(exported._handle, is_versioned, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack_device(self.device.name)


def _unpickle(data: bytes, dtype: DType, shape: tuple[int, ...], device: Device) -> Tensor:
    return wrap(c.lt_from_host(data, dtype._code, *integers(shape), device._pointer))
