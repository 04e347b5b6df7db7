"""The Array API's inspection functions."""

from __future__ import annotations

from ._data_types import isdtype
from ._device import Device, DeviceLike, device_pointer, devices
from ._dtype import BY_CODE, COMPLEX, REAL, DType, bfloat16, complex64, float16, float32, int64
from ._library import MAX_RANK


class NamespaceInfo:
    """What this namespace supports. Every device takes every dtype."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        return devices()

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        device_pointer(device)
        return {REAL: float32, COMPLEX: complex64, "integral": int64, "indexing": int64}

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes by name, which leaves out float16 and bfloat16."""
        device_pointer(device)
        return {
            dtype.name: dtype
            for dtype in BY_CODE.values()
            if dtype not in (float16, bfloat16) and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> NamespaceInfo:
    """An object that tells the capabilities, devices and dtypes of this namespace."""
    return NamespaceInfo()
